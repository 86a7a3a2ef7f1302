use super::*;

fn text(cells: &[&str]) -> Column {
    Column::Text(cells.iter().map(|cell| (!cell.is_empty()).then_some(cell)).collect())
}

#[test]
fn names_match_exactly_first_and_loosely_only_if_that_is_unambiguous() {
    let names = ["ab", "AB", " Score "].map(String::from);
    assert_eq!(find_name(&names, "AB"), Ok(Some(1)));
    assert_eq!(find_name(&names, "score"), Ok(Some(2)));
    assert!(find_name(&names, "Ab").is_err());
    assert!(
        require_name(&names, "scroe").unwrap_err().to_string().contains("did you mean ` Score `")
    );
}

#[test]
fn selecting_drops_unused_levels_and_keeps_places() {
    let mut places = Places::default();
    places.mark(0, Place::line("f", 2));
    places.mark(2, Place::line("f", 9));
    let table = Table::new([("t", text(&["a", "", "b", "c"]))]).unwrap().with_places(places);
    let selected = table.select(&[3, 1, 2]);
    assert_eq!(selected.columns(), [text(&["c", "", "b"])]);
    assert_eq!([0, 1, 2].map(|row| selected.place(row).number()), [10, 3, 9]);
}

#[test]
fn a_blank_column_joins_either_type() {
    let one = |column| Table::new([("x", column)]).unwrap();
    let blank = || one(Column::Numbers(vec![f64::NAN]));
    let mut table = blank();
    for chunk in [one(text(&["a", "b"])), blank(), one(text(&["b"]))] {
        table.append(chunk).unwrap();
    }
    assert!(table.append(one(Column::Numbers(vec![1.0]))).is_err());
    assert_eq!(table.columns(), [text(&["", "a", "b", "", "b"])]);
}

#[test]
fn malformed_parts_are_refused() {
    assert!(Table::new([("a", text(&["x"])), ("a", text(&["y"]))]).is_err());
    assert!(Table::new([("a", text(&["x"])), ("b", text(&[]))]).is_err());
    assert!(Labels::from_codes(&["a".into()], &[1]).is_err());
}
