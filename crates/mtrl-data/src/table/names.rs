//! Finding a column by name.

use crate::Error;

/// How many names an error lists.
const LISTED: usize = 12;

fn fold(name: &str) -> String {
    name.trim().to_lowercase()
}

/// The index of `name` in `names`: an exact match, or else the one match that ignores letter case
/// and surrounding spaces. Several such matches are an error.
pub fn find_name(names: &[String], name: &str) -> Result<Option<usize>, Error> {
    if let Some(index) = names.iter().position(|candidate| candidate == name) {
        return Ok(Some(index));
    }
    let folded = fold(name);
    let mut matches = (0..names.len()).filter(|&index| fold(&names[index]) == folded);
    match (matches.next(), matches.next()) {
        (Some(a), Some(b)) => Err(Error::Column(format!(
            "the column name `{name}` could mean `{}` or `{}`; spell it exactly",
            names[a], names[b]
        ))),
        (found, _) => Ok(found),
    }
}

/// As [`find_name`], but a miss is an error that suggests other names.
pub fn require_name(names: &[String], name: &str) -> Result<usize, Error> {
    find_name(names, name)?.ok_or_else(|| {
        let mut listed: Vec<_> = names.iter().take(LISTED).map(|n| format!("`{n}`")).collect();
        if names.len() > LISTED {
            listed.push(format!("and {} more", names.len() - LISTED));
        }
        let folded = fold(name);
        let nearest = names
            .iter()
            .map(|candidate| {
                (strsim::normalized_damerau_levenshtein(&folded, &fold(candidate)), candidate)
            })
            .filter(|(similarity, _)| *similarity > 0.6)
            .min_by(|a, b| b.0.total_cmp(&a.0));
        let hint = match nearest {
            _ if names.is_empty() => "the table has no columns".to_owned(),
            Some((_, near)) => {
                format!("did you mean `{near}`? The columns are {}", listed.join(", "))
            }
            None => format!("the columns are {}", listed.join(", ")),
        };
        Error::Column(format!("there is no column `{name}`; {hint}"))
    })
}
