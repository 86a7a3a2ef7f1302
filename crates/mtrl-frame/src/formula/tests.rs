use proptest::prelude::*;

use super::error::FormulaProblem;
use super::parse;
use super::terms::{Formula, Terms};

fn spelled(formula: &Formula, terms: &Terms) -> String {
    let label = |term: &Vec<usize>| {
        Vec::from_iter(term.iter().map(|v| formula.variables[*v].label())).join(":")
    };
    let intercept = if terms.intercept { "1" } else { "0" };
    Vec::from_iter([intercept.to_owned()].into_iter().chain(terms.terms.iter().map(label)))
        .join(" ")
}

#[test]
fn terms_are_those_of_r() {
    for (right, expected) in [
        ("a*b*c", "1 a b c a:b a:c b:c a:b:c"),
        ("b:a + a", "1 a b:a"),
        ("(a + b + c)^2 - a:c", "1 a b c a:b b:c"),
        ("a/b/c", "1 a a:b a:b:c"),
        ("(a + b)/c", "1 a b a:b:c"),
        ("b %in% a", "1 b:a"),
        ("-1 + a", "0 a"),
        ("0 + a + 1", "1 a"),
        ("a - 1 + a", "0 a"),
        ("a^2 + I(a^2) + I( a ** 2 )", "1 a I(a^2)"),
        ("log(a+1e5)*`b c` + offset(n)", "1 log(a + 1e+05) b c log(a + 1e+05):b c"),
        ("(1 | g)", "1"),
    ] {
        let formula = Formula::parse(&format!("y ~ {right}")).unwrap();
        assert_eq!(spelled(&formula, &formula.fixed), expected, "{right}");
    }
}

#[test]
fn random_terms_are_those_of_lme4() {
    let formula =
        Formula::parse("y ~ (x + z || g) + (0 + x | a/b/c) + (1 | a:b) + rr(0 + f | g, d = 3)")
            .unwrap();
    let spell = |own: &super::terms::RandomTerms| {
        format!("{} | {}", spelled(&formula, &own.effects), formula.groupings[own.grouping].label)
    };
    let expected = [
        "1 | g",
        "0 x | g",
        "0 z | g",
        "0 x | a",
        "0 x | b:a",
        "0 x | c:(b:a)",
        "1 | b:a",
        "0 f | g",
    ];
    assert_eq!(Vec::from_iter(formula.random.iter().map(spell)), expected);
    assert_eq!(formula.random[7].structure, crate::Structure::Rank(3));
}

#[test]
fn an_error_points_at_its_place() {
    for (marked, words) in [
        ("y ~ x + ▶", "a column"),
        ("y ▶x", "`~`"),
        ("▶~ x", "a target"),
        ("y ~ (1 | g▶", "`)`"),
        ("y ~ x ▶z", "operator"),
        ("y ~ ▶x + 1 | g", "brackets"),
        ("y ~ é + ▶poly(x, 2)", "I(x^2)"),
        ("y ~ ▶`x + z", "closing mark"),
        ("y ~ x:(▶1 | g)", "only add"),
        ("y ~ (1 | ▶2)", "a grouping"),
        ("y ~ x + ▶y", "both sides"),
    ] {
        let error = Formula::parse(&marked.replace('▶', "")).unwrap_err();
        assert_eq!(error.place.as_ref().map(|own| own.1), marked.find('▶'), "{error}");
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn what_passes_a_limit_is_refused() {
    let names = |count: usize| Vec::from_iter((0..count).map(|j| format!("x{j}")));
    let problem = |right: String| Formula::parse(&format!("y ~ {right}")).unwrap_err().problem;
    for deep in ["(", "-", "!", "log(", "x^"] {
        assert_eq!(problem(deep.repeat(20_000)), FormulaProblem::TooDeep);
    }
    assert_eq!(problem(names(40).join("*")), FormulaProblem::TooMany("terms"));
    assert_eq!(
        problem(format!("({})^1e9", names(900).join("+"))),
        FormulaProblem::TooMany("terms")
    );
    assert_eq!(problem("x+".repeat(1 << 20)), FormulaProblem::TooLong);
}

/// Well-formed right-hand sides.
fn terms() -> impl Strategy<Value = String> {
    let leaf =
        prop::sample::select(&["a", "b", "c", "`d \\` e`", "log(a)", "I(b^2/-3)", "factor(c)"][..])
            .prop_map(String::from);
    leaf.prop_recursive(4, 16, 2, |inner| {
        let operator = prop::sample::select(&["+", " - ", ":", "*", "/"][..]);
        (inner.clone(), operator, inner, any::<bool>()).prop_map(|(a, operator, b, is_enclosed)| {
            if is_enclosed { format!("({a}{operator}{b})") } else { format!("{a}{operator}{b}") }
        })
    })
}

fn set(right: &str) -> std::collections::BTreeSet<std::collections::BTreeSet<String>> {
    let formula = Formula::parse(&format!("y ~ {right}")).unwrap();
    formula
        .fixed
        .terms
        .iter()
        .map(|term| term.iter().map(|v| formula.variables[*v].label()).collect())
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: prop::test_runner::RngSeed::Fixed(0), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_formula_means_what_its_printed_form_means(right in terms()) {
        let formula = Formula::parse(&format!("y~{right}")).unwrap();
        let again = Formula::parse(&formula.text).unwrap();
        prop_assert_eq!((&again.text, &again.fixed), (&formula.text, &formula.fixed));
    }

    #[test]
    fn the_algebra_keeps_its_laws(a in terms(), b in terms()) {
        prop_assert_eq!(set(&format!("({a})*({b})")), set(&format!("({b}) + ({a}) + ({b}):({a})")));
        prop_assert_eq!(set(&format!("({a})^2")), set(&format!("({a})*({a})")));
        prop_assert_eq!(set(&format!("({a}) - ({a})")).len(), 0);
    }

    /// Any run of tokens is a formula that prints as one, or an error that can be shown.
    #[test]
    fn no_text_breaks_the_parser(tokens in prop::collection::vec(prop_oneof![
        9 => prop::sample::select(&[
            "x", "g", ".", "1", "0", "2.5e3", "1e999", "+", "-", "*", "/", ":", "^", "|", "||", "(", ")", "(", ")", ",", "=", "`", "\"", "\\",
            "!", "<", "%in%", " ", "rr(", "scale(", "offset(", "cbind(", "I(", "TRUE", "~",
        ][..]).prop_map(String::from),
        1 => any::<char>().prop_map(String::from),
    ], 0..12)) {
        let text = tokens.concat();
        if let Ok(expression) = parse::expression(&text) {
            prop_assert_eq!(parse::expression(&expression.to_string()).unwrap().to_string(), expression.to_string());
        }
        for text in [format!("y ~ {text}"), format!("{text} ~ x"), format!("y ~ ({text} | g)")] {
            match Formula::parse(&text) {
                Ok(formula) => prop_assert_eq!(Formula::parse(&formula.text).unwrap().fixed, formula.fixed),
                Err(error) => prop_assert!(error.to_string().starts_with("the formula ")),
            }
        }
    }
}
