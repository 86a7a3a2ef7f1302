//! One unbalanced study with crossed groupings, which R's packages were given too.

use std::fmt::Write;

use serde_json::Value;

use crate::util::Scratch;

/// Park and Miller's generator, which any language can repeat exactly.
struct Minimal(u64);

impl Minimal {
    fn uniform(&mut self) -> f64 {
        self.0 = self.0 * 48_271 % 2_147_483_647;
        self.0 as f64 / 2_147_483_647.0
    }

    fn normal(&mut self) -> f64 {
        ((0..4).map(|_| self.uniform()).sum::<f64>() - 2.0) * 3f64.sqrt()
    }
}

/// A scratch directory with rows.csv. People `g` meet items `h`; `a` varies within people, and `b` between them.
pub fn study() -> Scratch {
    let mut random = Minimal(20_240);
    let mut effects =
        |count| Vec::from_iter((0..count).map(|_| [random.normal(), random.normal()]));
    let (people, items) = (effects(18), effects(8));
    let mut text = String::from("g,h,a,b,x,w,f,y,k,n,hits,yes,rating\n");
    for (g, h, repeat) in (0..18 * 8 * 2).map(|cell| (cell / 16, cell / 2 % 8, cell % 2)) {
        if random.uniform() < 0.15 {
            continue;
        }
        let (a, b, x) = (
            (3.0 * random.uniform()).floor(),
            (g % 2) as f64,
            (100.0 * random.normal()).round() / 100.0,
        );
        let slope = 0.5 + 0.3 * a * b + 0.4 * people[g][1] + 0.3 * items[h][1];
        let score = 0.4 * a + 0.5 * b + slope * x + 0.9 * people[g][0] + 0.6 * items[h][0];
        let y = 10.0 + score + random.normal();
        let k = (-random.uniform().ln() * (0.5 + 0.5 * score).exp()).floor();
        let n = 3 + (5.0 * random.uniform()) as usize;
        let hits = (0..n).filter(|_| random.uniform() < 1.0 / (1.0 + (-score).exp())).count();
        let latent = score + 1.7 * random.normal();
        let (yes, rating) = (
            u8::from(latent > 0.5),
            1 + [-1.0, 0.5, 2.0].iter().filter(|cut| latent > **cut).count(),
        );
        let (a, b, w, f) = (
            ["low", "mid", "top"][a as usize],
            ["no", "yes"][g % 2],
            1 + repeat + h % 3,
            1 + g % 3,
        );
        writeln!(text, "g{g},{},{a},{b},{x},{w},{f},{y:.3},{k},{n},{hits},{yes},{rating}", h + 5)
            .unwrap();
    }
    let scratch = Scratch::new();
    scratch.write("rows.csv", text);
    scratch
}

/// Fits rows.csv as model.json, and inspects it. `line` is a formula without spaces, and then any flags.
#[track_caller]
pub fn fit(scratch: &Scratch, line: &str) -> Value {
    scratch.run(&format!("fit rows.csv -o model.json --formula {line}"));
    scratch.json("inspect model.json")
}

/// The entry of a list whose `key` is `name`.
#[track_caller]
pub fn entry<'a>(list: &'a Value, key: &str, name: &str) -> &'a Value {
    let found = list.as_array().unwrap().iter().find(|own| own[key] == name);
    found.unwrap_or_else(|| panic!("no {name} in {list}"))
}

/// Asserts that each key of `found` has its value, to this `share` of it.
#[track_caller]
pub fn agrees(found: &Value, expected: &[(&str, f64)], share: f64) {
    for (key, value) in expected {
        let own = found.pointer(&format!("/{key}")).and_then(Value::as_f64).unwrap_or(f64::NAN);
        assert!((own - value).abs() <= share * value.abs(), "{key} is {own}, and not {value}");
    }
}
