//! Settings and roles are checked before any data is touched.

use mtrl_model::{ColumnKind, Error, Family, LossKind, Roles, Settings};

use crate::support::*;

#[test]
fn names_parse_print_and_save_alike() {
    for family in Family::ALL {
        assert_eq!(family.to_string().parse::<Family>().unwrap(), *family);
        assert_eq!(serde_json::to_string(family).unwrap(), format!("\"{family}\""));
    }
    assert_eq!("truncated_hinge".parse::<LossKind>().unwrap(), LossKind::TruncatedHinge);
    assert!(
        refused(
            "lasso".parse::<Family>().map_err(Error::from),
            &["--model", "`lasso`", "group-lasso"]
        )
        .is_usage()
    );
    let settings = Settings::new(Family::Network).layers(vec![8, 4]).intercept(false).seed(3);
    let saved = serde_json::to_string(&settings).unwrap();
    assert_eq!(serde_json::from_str::<Settings>(&saved).unwrap(), settings);
}

#[test]
fn bad_settings_are_usage_errors_that_name_the_flag() {
    let of = Settings::new;
    let cases: [(Settings, &[&str]); 11] = [
        (of(Family::Pooled).rank(2), &["pooled does not use --rank", "dictionary"]),
        (of(Family::Hierarchical).penalty(1.0), &["--penalty", "trace"]),
        (of(Family::Trace).loss(LossKind::Hinge), &["--loss hinge", "independent", "kernel"]),
        (of(Family::Kernel).loss(LossKind::TruncatedHinge), &["models that do: dictionary"]),
        (of(Family::Dictionary).rank(0), &["--rank is 0", "from 1"]),
        (of(Family::Dictionary).margin(2.0), &["--margin needs --loss hinge"]),
        (of(Family::Trace).penalty(f64::NAN), &["--penalty is NaN"]),
        (of(Family::Independent).penalty(1.0).head_norm(1.0), &["alternatives"]),
        (of(Family::Trace).intercept(false).intercept_penalty(1.0), &["--no-intercept"]),
        (of(Family::Network).layers(vec![8, 0]), &["--layers is 0"]),
        (Settings::default().tolerance(0.0), &["--tolerance is 0"]),
    ];
    for (settings, words) in cases {
        assert!(refused(settings.validate(), words).is_usage());
    }
    Settings::default().rank(0).validate().unwrap();
}

#[test]
fn roles_tell_a_reader_each_columns_kind() {
    use ColumnKind::*;
    let header = [" Task", "Y", "zip", "w", "day", "note", "x"].map(String::from);
    let roles = Roles::new().categorical(["zip"]).weight("w").time("day").ignore(["note"]);
    assert_eq!(
        roles.column_kinds(&header).unwrap(),
        [Id, Target, Text, Number, Infer, Skip, Infer]
    );
    let wide = Roles::new().targets(["y", "x"]).features(["zip"]).group("day");
    assert_eq!(wide.column_kinds(&header).unwrap(), [Skip, Target, Infer, Skip, Id, Skip, Target]);
}

#[test]
fn clashing_roles_are_usage_errors_and_absent_columns_are_not() {
    let data = shops(0..2, 0);
    let new = Roles::new;
    for (roles, words) in [
        (new().features(["x1", "y"]), "both --target and --features"),
        (new().features(["x1"]).ignore(["x1"]), "both --ignore and --features"),
        (new().features(["x1", "X1"]), "twice"),
        (new().time("x1").group("x2"), "alternatives"),
        (new().categorical(["y"]), "not a feature"),
    ] {
        assert!(refused(try_fit(&data, &roles), &[words]).is_usage());
    }
    assert!(!refused(try_fit(&data, &new().target("sales")), &["--target", "`sales`"]).is_usage());
    refused(try_fit(&data, &new().ignore(["color"])), &["--ignore", "`colour`"]);
    refused(try_fit(&only(&data, &["task", "y"]), &new()), &["feature"]);
}
