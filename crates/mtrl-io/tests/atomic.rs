//! Files are replaced whole or not at all.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use mtrl_io::{check_output, write_atomically};

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out");
    fs::write(&path, "old").unwrap();
    let error = write_atomically(&path, |file| {
        file.write_all(&vec![0; 1 << 20])?;
        Err(io::ErrorKind::StorageFull.into())
    });
    assert!(error.unwrap_err().to_string().starts_with("cannot write"));
    check_output(&path, &[]).unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn bad_outputs_are_refused_beforehand() {
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("in");
    fs::write(&input, "").unwrap();
    fs::hard_link(&input, folder.path().join("alias")).unwrap();
    let refusal = |name: &str| {
        check_output(folder.path().join(name), &[Path::new("absent"), &input])
            .unwrap_err()
            .to_string()
    };
    assert!(refusal("./in").contains("it is the input"));
    assert!(refusal("alias").contains("it is the input"));
    assert!(refusal("no/out").contains("does not exist"));
    assert!(refusal(".").contains("it is a folder"));
    assert!(refusal("new/").contains("it is a folder"));
}

#[cfg(unix)]
#[test]
fn modes_and_links_survive() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    let mode = |name| fs::metadata(path(name)).unwrap().permissions().mode() & 0o777;
    let write = |name| write_atomically(path(name), |file| file.write_all(b"new"));
    fs::write(path("ordinary"), "").unwrap();
    symlink("target", path("link")).unwrap();
    write("link").unwrap();
    assert_eq!(mode("target"), mode("ordinary"));
    fs::set_permissions(path("target"), fs::Permissions::from_mode(0o640)).unwrap();
    write("link").unwrap();
    assert!(path("link").is_symlink());
    assert_eq!((mode("target"), fs::read(path("target")).unwrap()), (0o640, b"new".to_vec()));
    fs::set_permissions(path("target"), fs::Permissions::from_mode(0o440)).unwrap();
    assert!(write("target").unwrap_err().to_string().contains("read-only"));
    symlink("loop", path("loop")).unwrap();
    assert!(write("loop").unwrap_err().to_string().contains("loop"));
}
