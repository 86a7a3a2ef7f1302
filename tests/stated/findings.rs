//! What is refused, and what is named.

use super::identities::rewrite;
use super::table::{fit, study};

#[test]
fn what_is_amiss_in_a_fit_is_named() {
    let scratch = study();
    for (line, words) in [
        ("y~x+I(2*x+1)+(1|g)", "dropped `I(2 * x + 1)`"),
        ("w~h+(1|g)", "singular"),
        ("yes~I(rating>2)+(1|g)", "separation"),
        ("k~x+(1|g) --loss poisson", "overdispersion"),
    ] {
        let said = scratch.run(&format!("fit rows.csv -o model.json --formula {line}")).stderr;
        assert!(said.contains(words), "{line}: {said}");
        assert!(
            scratch.run("inspect model.json").stdout.to_lowercase().contains(&words.to_lowercase()),
            "{line}"
        );
    }
    assert_eq!(scratch.run("fit rows.csv -o model.json --formula y~x+(1|g)").stderr, "");
}

#[test]
fn rows_with_a_blank_in_a_used_column_are_left_out() {
    let scratch = study();
    rewrite(&scratch, |i, mut row| {
        [(0, 4), (1, 1), (2, 5)]
            .into_iter()
            .filter(|(at, _)| *at == i)
            .for_each(|(_, j)| row[j].clear());
        vec![row]
    });
    let said =
        scratch.run("fit rows.csv -o other.json --method ml --formula y~x+(1|g)+(1|h)").stderr;
    assert!(said.contains("left out 2 rows with a blank in"), "{said}");
    scratch.run("fit rows.csv -o items.json --formula y~1+(1|h)");
    assert_eq!(scratch.json("score items.json rows.csv")["rows"], 245);
    assert_eq!(
        fit(&scratch, "y~x+(1|g) --method ml")["rows"],
        scratch.csv("rows.csv").rows.len() - 1
    );
    scratch.fails(1, "compare model.json other.json", "fitted to 245 and 244 rows");
}

#[test]
fn a_bad_formula_is_refused_with_its_cause() {
    let scratch = study();
    let deep = format!("y~{}x{}", "(".repeat(5000), ")".repeat(5000));
    for (status, line, words) in [
        (2, "y~x+*a", "y~x+*a\n      ^"),
        (1, "y~ratin+(1|g)", "`rating`"),
        (2, &deep, "32"),
        (2, "y~(g+h+a+b+x+w+f+k+n+hits+yes+rating)^12", "2000"),
        (2, "k~x --loss poisson --method reml", "normal noise"),
        (2, "y~x --model auto", "--model"),
        (1, "x~1+(1|g:h:y)", "cannot be told from the noise"),
        (1, "y~log(x)", "line 2"),
    ] {
        scratch.fails(status, &format!("fit rows.csv -o model.json --formula {line}"), words);
    }
}

#[test]
fn fits_that_cannot_be_compared_are_refused() {
    let scratch = study();
    for (first, second, words) in [
        ("y~x+(1|g)", "y~x+a+(1|g)", "REML likelihoods cannot be compared"),
        ("y~x+(1|g)", "y~x+(x|g) --method ml", "one model was fitted by REML"),
        ("y~x --method ml", "log(y)~x+a --method ml", "different targets"),
        ("y~x --method ml", "y~a+b --method ml", "neither model is nested"),
        ("y~x --method ml", "y~x+a --method ml --weight w", "different rows or weights"),
    ] {
        scratch.run(&format!("fit rows.csv -o first.json --formula {first}"));
        fit(&scratch, second);
        scratch.fails(1, "compare first.json model.json", words);
    }
}

#[test]
fn a_page_has_the_means_the_quantiles_and_each_grouping() {
    let scratch = study();
    fit(&scratch, "y~x*a+b+(x|g)+(1|h)");
    scratch.run("inspect model.json --report page.html");
    let page = scratch.read("page.html");
    for words in ["Marginal means", "normal quantile", "by g", "by h"] {
        assert!(page.contains(words), "{words}");
    }
}
