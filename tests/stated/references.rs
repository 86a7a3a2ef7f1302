//! The figures of lmerTest 3.1, emmeans 1.8, lme4 1.1, glmmTMB 1.1 and ordinal 2022.11.

use serde_json::Value;

use super::table::{agrees, entry, fit, study};
use crate::util::Csv;

const CROSSED: &str = "y~x*a+b+(x|g)+(x|h)";

fn effect<'a>(found: &'a Value, name: &str) -> &'a Value {
    entry(&found["effects"], "feature", name)
}

#[test]
fn crossed_slopes_by_reml() {
    let scratch = study();
    let found = fit(&scratch, CROSSED);
    agrees(effect(&found, "x"), &[("estimate", 0.606801), ("standard_error", 0.188304)], 1e-3);
    agrees(effect(&found, "x"), &[("df", 18.044), ("p_value", 0.004712)], 0.02);
    agrees(effect(&found, "b=yes"), &[("estimate", 0.457898), ("df", 16.111)], 0.01);
    agrees(effect(&found, "x:a=top"), &[("standard_error", 0.170249), ("df", 213.79)], 0.01);
    agrees(
        entry(&found["terms"], "term", "x"),
        &[("statistic", 13.5674), ("df_error", 11.282)],
        0.01,
    );
    agrees(
        entry(&found["terms"], "term", "a"),
        &[("statistic", 12.6796), ("df_error", 204.17), ("df", 2.0)],
        0.01,
    );
    let random = |group| entry(&found["random"], "group", group);
    agrees(random("g"), &[("sd/0", 1.025732), ("sd/1", 0.39171), ("correlation/0/1", 0.171)], 0.01);
    agrees(
        random("h"),
        &[("sd/0", 0.673983), ("sd/1", 0.334794), ("correlation/0/1", -0.131)],
        0.01,
    );
    agrees(&found, &[("log_likelihood", -398.2412), ("aic", 824.4824), ("bic", 873.5571)], 1e-6);
    agrees(&found, &[("noise_sd", 0.997283)], 1e-3);

    let predictions =
        Csv::parse(&scratch.run("predict model.json rows.csv").stdout).numbers("prediction");
    for (own, theirs) in predictions.iter().zip([8.40131, 8.743757, 9.516015]) {
        assert!((own - theirs).abs() < 1e-3, "{own}");
    }
    scratch.run("inspect model.json --effects each.csv");
    let each = scratch.csv("each.csv");
    let slope = each.rows.iter().position(|row| row[..2] == ["5", "x"]).unwrap();
    assert!((each.numbers("estimate")[slope] - 1.1221415).abs() < 1e-3);
}

#[test]
fn marginal_means_and_slopes() {
    let scratch = study();
    fit(&scratch, CROSSED);
    let contrasts = &scratch.json("means model.json --of a")["contrasts"];
    agrees(
        &contrasts[0],
        &[("estimate", -0.404), ("standard_error", 0.175), ("df", 207.0), ("p_value", 0.0574)],
        0.01,
    );
    agrees(&contrasts[2], &[("estimate", -0.447), ("p_value", 0.031)], 0.01);
    let slopes = &scratch.json("means model.json --of a --slope x")["means"];
    agrees(
        &slopes[2],
        &[("estimate", 0.661), ("df", 21.1), ("lower", 0.253), ("upper", 1.07)],
        0.01,
    );
}

#[test]
fn nested_groups_with_weights_by_ml() {
    let found = fit(&study(), "y~x+a*b+(1|g/h) --method ml --weight w");
    agrees(
        effect(&found, "x"),
        &[("estimate", 0.5638), ("standard_error", 0.082342), ("df", 226.87)],
        2e-3,
    );
    agrees(entry(&found["random"], "group", "h:g"), &[("sd/0", 0.66701)], 2e-3);
    agrees(
        entry(&found["terms"], "term", "b"),
        &[("statistic", 1.609), ("df_error", 17.788)],
        0.01,
    );
    agrees(
        entry(&found["terms"], "term", "a:b"),
        &[("statistic", 0.4836), ("p_value", 0.61717)],
        0.01,
    );
    agrees(&found, &[("log_likelihood", -438.2532)], 1e-6);
}

#[test]
fn a_likelihood_ratio_test() {
    let scratch = study();
    scratch.run("fit rows.csv --formula y~x+(1|g) --method ml -o small.json");
    fit(&scratch, "y~x+a+(1|g) --method ml");
    let expected = [("statistic", 12.857), ("df", 2.0), ("p_value", 0.001615)];
    agrees(&scratch.json("compare model.json small.json"), &expected, 1e-3);
}

#[test]
fn other_families_and_reduced_rank() {
    let scratch = study();
    for (line, [estimate, standard_error, sd, log_likelihood]) in [
        ("yes~x+b+(1|g)", [0.563607, 0.161425, 1.194596, -151.9399]),
        ("cbind(hits,n-hits)~x+(1|g)+(1|h)", [0.434202, 0.070361, 0.943785, -370.18]),
        (
            "k~x+offset(log(w))+(1|g)+(1|h) --loss negative-binomial",
            [0.470041, 0.094118, 0.829374, -453.753],
        ),
        ("rating~x+(1|g) --loss ordinal", [0.52063, 0.126175, 1.051587, -316.4037]),
        // The standard error is that of generalised least squares at glmmTMB's variances, as lme4 defines it.
        ("y~x+rr(1+x+a|g,d=2) --method ml", [0.488213, 0.099308, 1.044035, -430.1906]),
    ] {
        let found = fit(&scratch, line);
        agrees(effect(&found, "x"), &[("estimate", estimate)], 2e-3);
        agrees(effect(&found, "x"), &[("standard_error", standard_error)], 0.05);
        agrees(entry(&found["random"], "group", "g"), &[("sd/0", sd)], 5e-3);
        agrees(&found, &[("log_likelihood", log_likelihood)], 2e-5);
    }
    let plain = fit(&scratch, "k~x+a --loss poisson");
    agrees(effect(&plain, "x"), &[("estimate", 0.611691), ("standard_error", 0.040178)], 1e-3);
}
