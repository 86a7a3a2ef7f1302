//! Writing a file so that it is replaced whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempPath;

/// The temporary files of this process, each of which is deleted as it is dropped. Files are made and renamed only while this
/// is locked.
static UNFINISHED: Mutex<Vec<TempPath>> = Mutex::new(Vec::new());

fn unfinished() -> MutexGuard<'static, Vec<TempPath>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Deletes the temporary file of every [`AtomicFile`] that is not yet committed, and calls `end`,
/// during which no other is begun or committed. It is for a program that a signal is about to end,
/// which drops nothing.
pub fn discard_unfinished(end: impl FnOnce()) {
    let mut paths = unfinished();
    paths.clear();
    end();
}

/// One of the [`UNFINISHED`] files, which goes when this is dropped.
#[derive(Debug)]
struct Temporary(PathBuf);

impl Drop for Temporary {
    fn drop(&mut self) {
        unfinished().retain(|path| **path != self.0);
    }
}

impl Temporary {
    fn new(folder: &Path) -> io::Result<(File, Self)> {
        let mut paths = unfinished();
        // Opening the file ourselves gives it the ordinary mode, where tempfile would choose 0600.
        let (file, path) = tempfile::Builder::new()
            .prefix(".mtrl-")
            .suffix(".tmp")
            .make_in(folder, |path| File::create_new(path))?
            .into_parts();
        let own = Self(path.to_path_buf());
        paths.push(path);
        Ok((file, own))
    }

    fn rename(&self, target: PathBuf) -> io::Result<()> {
        let mut paths = unfinished();
        let path = paths.extract_if(.., |path| **path == self.0).next();
        Ok(path.ok_or(ErrorKind::NotFound)?.persist(target)?)
    }
}

/// Why a file could not be written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}", path.display())]
#[non_exhaustive]
pub struct WriteError {
    /// The file.
    pub path: PathBuf,
    /// What went wrong.
    #[source]
    pub cause: io::Error,
}

impl WriteError {
    /// An error for `path`.
    pub fn new(path: impl Into<PathBuf>, cause: io::Error) -> Self {
        Self { path: path.into(), cause }
    }
}

/// A buffered file that takes the place of its target only on [`AtomicFile::commit`]. Dropping it
/// leaves the target as it was.
///
/// A replaced file keeps its permissions and, where the system allows, its owner and group. A
/// symbolic link is followed and stays a link. Devices and pipes, which cannot be replaced, are
/// written directly.
#[derive(Debug)]
pub struct AtomicFile {
    path: PathBuf,
    file: BufWriter<File>,
    /// The temporary file and the path that it will take.
    rename: Option<(Temporary, PathBuf)>,
}

impl AtomicFile {
    /// Starts writing `path`.
    pub fn create(path: impl AsRef<Path>) -> Result<Self, WriteError> {
        let path = path.as_ref();
        let open = || {
            if is_stream(path) {
                return Ok((File::options().append(true).open(path)?, None));
            }
            let target = follow_links(path)?;
            let (file, temporary) = temporary_beside(&target)?;
            Ok((file, Some((temporary, target))))
        };
        let (file, rename) = open().map_err(|cause| WriteError::new(path, cause))?;
        Ok(Self { path: path.to_owned(), file: BufWriter::with_capacity(1 << 16, file), rename })
    }

    /// The bytes that are free on the file's disk, if it is on one and the system says.
    pub fn room(&self) -> Option<u64> {
        self.rename.as_ref()?;
        #[cfg(unix)]
        return rustix::fs::fstatvfs(self.file.get_ref())
            .ok()
            .filter(|disk| disk.f_blocks > 0)
            .map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize));
        #[cfg(not(unix))]
        None
    }

    /// Flushes everything to the disk and puts the file in place.
    pub fn commit(self) -> Result<(), WriteError> {
        let Self { path, file, rename } = self;
        let finish = || {
            let file = file.into_inner().map_err(io::IntoInnerError::into_error)?;
            if let Some((temporary, target)) = rename {
                file.sync_all()?;
                drop(file);
                temporary.rename(target)?;
            }
            Ok(())
        };
        finish().map_err(|cause| WriteError::new(path, cause))
    }
}

impl Write for AtomicFile {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// Replaces `path` with what `write` writes, or leaves it as it was if anything fails.
pub fn write_atomically(
    path: impl AsRef<Path>,
    write: impl FnOnce(&mut AtomicFile) -> io::Result<()>,
) -> Result<(), WriteError> {
    let mut file = AtomicFile::create(&path)?;
    write(&mut file).map_err(|cause| WriteError::new(path.as_ref(), cause))?;
    file.commit()
}

/// Checks, before any long work, that `path` can be written and is none of `inputs` under any
/// name. The input `-` is standard input. Nothing is left on the disk.
pub fn check_output(path: impl AsRef<Path>, inputs: &[&Path]) -> Result<(), WriteError> {
    let path = path.as_ref();
    let check = || {
        if let Some(input) = inputs.iter().find(|input| is_same_file(path, input)) {
            let input =
                if *input == Path::new("-") { Path::new("on standard input") } else { input };
            let cause = format!("it is the input {}; choose another name", input.display());
            return Err(io::Error::new(ErrorKind::InvalidInput, cause));
        }
        if !is_stream(path) {
            temporary_beside(&follow_links(path)?)?;
        }
        Ok(())
    };
    check().map_err(|cause| WriteError::new(path, cause))
}

/// Whether writing to both paths would leave one file, whether or not it exists yet.
pub fn is_same_output(first: &Path, second: &Path) -> bool {
    let resolve = |path: &Path| {
        let path = std::path::absolute(follow_links(path).ok()?).ok()?;
        Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
    };
    first == second
        || is_same_file(first, second)
        || resolve(first).is_some_and(|own| Some(own) == resolve(second))
}

fn is_same_file(output: &Path, input: &Path) -> bool {
    // Comparing opens both, and opening a named pipe would block.
    if !output.is_file() {
        return false;
    }
    if input == Path::new("-") {
        let handles = (same_file::Handle::stdin(), same_file::Handle::from_path(output));
        return matches!(handles, (Ok(a), Ok(b)) if a == b);
    }
    input.is_file() && same_file::is_same_file(output, input).unwrap_or(false)
}

/// Whether `path` is a device, a pipe or a name for a descriptor that is already open. The last
/// may lead to a regular file, which the shell opened and others may still write to.
fn is_stream(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|p| path.starts_with(p))
        || fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// Unlike `canonicalize`, this also follows a link whose target does not exist yet.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..40 {
        let Ok(next) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(next);
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

fn temporary_beside(target: &Path) -> io::Result<(File, Temporary)> {
    let name = target.as_os_str().to_string_lossy();
    if target.is_dir() || name.is_empty() || name.ends_with(std::path::is_separator) {
        return Err(io::Error::new(ErrorKind::IsADirectory, "it is a folder; name a file"));
    }
    let folder = target.parent().filter(|p| !p.as_os_str().is_empty()).unwrap_or(Path::new("."));
    if !folder.is_dir() {
        let cause = format!("the folder {} does not exist", folder.display());
        return Err(io::Error::new(ErrorKind::NotFound, cause));
    }
    let old = match fs::metadata(target) {
        Ok(old) => Some(old),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"));
    }
    let (file, temporary) = Temporary::new(folder)?;
    old.inspect(|old| inherit(&file, old));
    Ok((file, temporary))
}

/// Gives `file` the group, owner and permissions of `old`. Only root may give a file away, and some
/// file systems have none of these, which is no reason to lose the output.
fn inherit(file: &File, old: &fs::Metadata) {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        let _ = fchown(file, None, Some(old.gid()));
        let _ = fchown(file, Some(old.uid()), None);
    }
    let _ = file.set_permissions(old.permissions());
}
