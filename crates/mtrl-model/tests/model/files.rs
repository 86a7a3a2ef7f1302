//! Model files come back exactly, or not at all.

use std::sync::LazyLock;

use mtrl_model::{AdaptOptions, Error, Family, Model, PredictOptions, Roles, Table};
use proptest::prelude::*;
use serde_json::{Value, json as value};

use crate::learning::{families, quick};
use crate::support::*;

static SAVED: LazyLock<Vec<String>> = LazyLock::new(|| {
    let saved = |family: Family| {
        json(&Model::fit(shops(0..3, 0), &Roles::new(), &quick(family), None).unwrap().model)
    };
    families().map(saved).collect()
});

/// Today's files and those of the earlier formats, each with rows that it can predict.
static EDITED: LazyLock<Vec<(String, Table)>> = LazyLock::new(|| {
    let released = |(format, name): (u32, &str)| {
        let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR"))
            .join(format!("../../tests/formats/{format}"));
        let read = |name: &str| std::fs::read_to_string(folder.join(name)).unwrap();
        (read(&format!("{name}.json")), table(&read("rows.csv")))
    };
    let old = [
        (1, "hierarchical"),
        (1, "hierarchical-classes"),
        (2, "squared"),
        (2, "ordinal"),
        (2, "multiclass"),
        (2, "auto"),
    ]
    .map(released);
    let migrated = old.clone().map(|(saved, rows)| (json(&load(saved).unwrap()), rows));
    SAVED.iter().map(|saved| (saved.clone(), shops(2..4, 1))).chain(old).chain(migrated).collect()
});

/// The file's contents without its checksum, so that edits reach the checks behind it.
fn unsealed(saved: &str) -> Value {
    let mut contents: Value = serde_json::from_str(saved).unwrap();
    contents.as_object_mut().unwrap().remove("checksum").unwrap();
    contents
}

fn load(contents: impl ToString) -> Result<Model, Error> {
    Model::from_json(contents.to_string().as_bytes())
}

#[test]
fn saving_and_loading_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.json");
    for saved in SAVED.iter() {
        load(saved).unwrap().save(&path).unwrap();
        assert_eq!(json(&Model::load(&path).unwrap()), *saved);
    }
    // This one is larger than the buffers that it passes through.
    let data = shops(0..1500, 0);
    let model = fit(&data);
    model.save(&path).unwrap();
    assert_eq!(predict(&Model::load(&path).unwrap(), &data), predict(&model, &data));
    refused(model.save(folder.path().join("absent/model.json")), &["absent", "does not exist"]);
}

#[test]
fn each_kind_of_bad_file_is_told_apart() {
    let saved = &SAVED[0];
    let newer = value!({ "anything": [1, 2], "format": 4 });
    refused(load(newer), &["format 4", "upgrade"]);
    refused(load(saved.replace(r#""format":3"#, r#""format":7"#)), &["format 7", "upgrade"]);
    refused(load(&saved[..saved.len() / 2]), &["cut short"]);
    refused(load(saved.replace("green", "greed")), &["changed since it was saved"]);
    refused(load(""), &["is empty"]);
    refused(load("task,y\n"), &["is not an mtrl model, which is a JSON object"]);
    refused(load(r#"{"name":"x"}"#), &["not an mtrl model"]);
    load(saved.replace(",\"", ",\r\n  \"")).unwrap();

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("huge.json");
    refused(Model::load(&path), &["huge.json cannot be read"]);
    std::fs::File::create(&path).unwrap().set_len(mtrl_model::limits::MAX_MODEL_BYTES + 1).unwrap();
    refused(Model::load(&path), &["huge.json is larger than"]);
}

#[test]
fn parts_that_disagree_are_refused() {
    for (pointer, replacement) in [
        ("/tasks", value!(["t0", "t0", "t2"])),
        ("/tasks", value!(["t0"])),
        ("/rows", value!([])),
        ("/settings/loss", value!("logistic")),
        ("/encoding/features/2/levels", value!(["red", "green", "blue"])),
        ("/encoding/features/0/scales", value!([])),
        ("/encoding/features/0/name", value!("x2")),
        ("/encoding/target/number/scale", value!(-1)),
        ("/encoding/columns", value!({ "targets": ["t0", "t9"] })),
    ] {
        let mut contents = unsealed(&SAVED[0]);
        load(&contents).unwrap();
        *contents.pointer_mut(pointer).unwrap() = replacement;
        refused(load(contents), &["damaged"]);
    }
}

/// Goes down from `node` by `path`, as far as there is somewhere to go.
fn descend<'a>(node: &'a mut Value, path: &[usize]) -> &'a mut Value {
    let count = node.as_array().map(Vec::len).or(node.as_object().map(|map| map.len()));
    let (Some(step), Some(count @ 1..)) = (path.first(), count) else { return node };
    let child = match node {
        Value::Array(items) => &mut items[step % count],
        other => other.as_object_mut().unwrap().values_mut().nth(step % count).unwrap(),
    };
    descend(child, &path[1..])
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 6000, rng_seed: prop::test_runner::RngSeed::Fixed(0), ..Default::default() })]

    #[test]
    fn damaged_bytes_never_change_a_model(which: usize, at: usize, byte: u8, cut: bool) {
        let saved = &SAVED[which % SAVED.len()];
        let (mut bytes, at) = (saved.clone().into_bytes(), at % saved.len());
        if cut { bytes.truncate(at) } else { bytes[at] = byte }
        if let Ok(model) = Model::from_json(&bytes) {
            prop_assert_eq!(&json(&model), saved);
        }
    }

    #[test]
    fn edited_values_give_an_error_or_finite_results(
        which: usize,
        part in 0..8usize,
        path in prop::collection::vec(any::<usize>(), 1..9),
        edit in 0..11usize,
    ) {
        let (saved, data) = &EDITED[which % EDITED.len()];
        let mut contents = unsealed(saved);
        let learned = ["learned", "mixed", "shared"].into_iter().find(|key| contents.get(key).is_some()).unwrap();
        let tasks = if learned == "learned" { learned } else { "posteriors" };
        let part = [learned, learned, learned, learned, tasks, "encoding", "settings", "rows"][part];
        let edits = [value!(0), value!(-1), value!(3), value!(1_000_000_000), value!(1e308), value!(1e-320), value!(u64::MAX), value!([]), value!(null)];
        match (descend(&mut contents[part], &path), edits.get(edit)) {
            (Value::Array(items), None) => drop(items.pop()),
            (node, edit) => *node = edit.cloned().unwrap_or(value!(-1e308)),
        }
        let Ok(model) = load(contents) else { return Ok(()) };
        let data = data.clone();
        for options in [PredictOptions::new(), PredictOptions::new().interval(0.9)] {
            if let Ok((found, _)) = model.predict(&data, &options) {
                let ends = found.intervals.into_iter().flatten().flatten();
                prop_assert!(found.scores.into_iter().chain(ends).all(f64::is_finite));
            }
        }
        prop_assert!(model.transform(&data).ok().is_none_or(|found| found.0.is_finite()));
        let finite = |own: mtrl_model::Coefficients| own.weights.iter().chain([&own.intercept]).all(|w| w.is_finite());
        prop_assert!(model.coefficients(Some(0)).ok().is_none_or(finite));
        let _ = (model.summary(), model.atoms(), model.score(&data), model.estimates(), model.unusual_tasks(1));
        if let Ok(adapted) = model.adapt(data, &AdaptOptions::new().replace(true), None) {
            prop_assert!(load(json(&adapted.model)).is_ok());
        }
    }
}
