//! Reading on several threads gives what one thread does.

use super::{options, read_with, show};

/// Several buffers' worth of rows, each with the note that `note` gives it.
fn long_file(end: &str, note: impl Fn(usize) -> &'static [u8]) -> Vec<u8> {
    let mut bytes = format!("task,y,x,note{end}").into_bytes();
    for i in 0..90_000 {
        bytes.extend(format!("t{},{},{},", i % 50, i % 7, (i as f64).sin()).bytes());
        bytes.extend([note(i), end.as_bytes()].concat());
    }
    bytes
}

#[test]
fn cells_places_notices_and_errors_do_not_depend_on_threads() {
    // Otherwise a machine with one core would compare one thread with itself.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    let files = [
        (true, long_file("\n", |i| [&b"tea"[..], b"", b"\"a, b\""][i % 3])),
        // Inside the quotes, lines look like rows.
        (true, long_file("\r\n", |_| b"\"one\nt1,2,3,two\nt1,2,3,\"\"three\"\"\nt1,2,3,\"")),
        (true, long_file("\r", |_| b"tea")),
        (true, long_file("\n", |i| if i > 70_000 && i % 999 == 0 { b"caf\xe9" } else { b"tea\n" })),
        (false, long_file("\n", |i| if i == 80_000 { b"\"tea\"s" } else { b"tea" })),
        (false, long_file("\n", |i| if i == 60_000 { b"\"tea" } else { b"tea" })),
        (false, long_file("\n", |i| if i == 70_000 { b"tea\nt1,2,12 kg,tea" } else { b"tea" })),
    ];
    for (k, (is_sound, bytes)) in files.iter().enumerate() {
        let [one, several] = [false, true].map(|parallel| {
            pool.install(|| {
                let (table, notices) = read_with(bytes, &options(|o| o.parallel = parallel))?;
                let last = table.place(table.n_rows() - 1).to_string();
                Ok::<_, String>((show(&table), notices, last))
            })
        });
        assert_eq!(one.is_ok(), *is_sound, "file {k}");
        assert!(one == several, "file {k}");
    }
}
