//! The compact form: a safetensors file, in which whatever grows with the tasks is a raw array and the
//! rest is JSON.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use mtrl_opt::Learned;
use mtrl_records::mixed::Posteriors;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensorError, SafeTensors};

use super::contents::Contents;
use crate::error::FileFault;
use crate::model::Model;

/// The key of the file's metadata, and the version that it holds: one less than its JSON's format.
const MARK: &str = "mtrl";
const VERSION: u64 = 2;
const CHECKSUM: &str = "checksum";

/// Whether a file that starts so is of this form. Its first eight bytes are a length, whose last ones
/// are zero as no byte of JSON is.
pub(super) fn is_compact(start: &[u8]) -> bool {
    start.get(5..8) == Some(&[0; 3])
}

/// A number that an array can hold.
trait Element: Copy + 'static {
    const DTYPE: Dtype;
    fn write(values: &[Self]) -> Vec<u8>;
    fn read(bytes: &[u8]) -> Vec<Self>;
}

macro_rules! elements {
    ($($kind:ty: $dtype:ident),+) => {$(
        impl Element for $kind {
            const DTYPE: Dtype = Dtype::$dtype;

            fn write(values: &[Self]) -> Vec<u8> {
                values.iter().flat_map(|value| value.to_le_bytes()).collect()
            }

            fn read(bytes: &[u8]) -> Vec<Self> {
                bytes.as_chunks().0.iter().map(|own| Self::from_le_bytes(*own)).collect()
            }
        }
    )+};
}

elements!(u8: U8, u32: U32, u64: U64, f32: F32, f64: F64);

/// Arrays by name, each with its type and its length.
#[derive(Default)]
struct Arrays(BTreeMap<String, (Dtype, usize, Vec<u8>)>);

impl Arrays {
    fn add<T: Element>(&mut self, name: &str, values: &[T]) {
        self.0.insert(name.into(), (T::DTYPE, values.len(), T::write(values)));
    }

    fn add_posteriors(&mut self, prefix: &str, posteriors: Option<Posteriors<'_>>) {
        let Some(Posteriors { rows, heads, roots, reliances, means, fills, residuals }) =
            &posteriors
        else {
            return;
        };
        self.add(&format!("{prefix}.rows"), rows);
        self.add(&format!("{prefix}.heads"), heads);
        self.add(&format!("{prefix}.roots"), roots);
        self.add(&format!("{prefix}.reliances"), reliances);
        self.add(&format!("{prefix}.means"), means);
        self.add(&format!("{prefix}.fills"), fills);
        self.add(&format!("{prefix}.residuals"), residuals);
    }
}

/// The CRC-32 of each array's name and bytes, in the order of the names.
fn checksum<'a>(arrays: impl Iterator<Item = (&'a str, &'a [u8])>) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    for (name, bytes) in arrays.filter(|(name, _)| *name != CHECKSUM).collect::<BTreeMap<_, _>>() {
        hasher.update(name.as_bytes());
        hasher.update(bytes);
    }
    hasher.finalize()
}

pub(super) fn encode(model: &Model) -> std::io::Result<Vec<u8>> {
    let (mut contents, mut arrays) = (Contents::of(model), Arrays::default());
    let names = std::mem::take(&mut contents.tasks);
    arrays.add("names", names.concat().as_bytes());
    arrays.add("name_lengths", &names.iter().map(|name| name.len() as u32).collect::<Vec<_>>());
    arrays.add(
        "rows",
        &std::mem::take(&mut contents.rows).iter().map(|own| *own as u64).collect::<Vec<_>>(),
    );
    arrays.add_posteriors("posteriors", contents.posteriors.take());
    arrays.add_posteriors("zeros", contents.zeros.as_mut().and_then(|own| own.posteriors.take()));
    arrays.add("model", &serde_json::to_vec(&contents)?);
    arrays
        .add(CHECKSUM, &[checksum(arrays.0.iter().map(|(name, own)| (name.as_str(), &own.2[..])))]);
    let views = arrays.0.iter().map(|(name, (dtype, length, bytes))| {
        Ok((name, TensorView::new(*dtype, vec![*length], bytes)?))
    });
    let metadata = HashMap::from([(MARK.to_owned(), VERSION.to_string())]);
    let views = views.collect::<Result<Vec<_>, SafeTensorError>>();
    views
        .and_then(|views| safetensors::serialize(views, Some(metadata)))
        .map_err(std::io::Error::other)
}

pub(super) fn decode(bytes: &[u8]) -> Result<Model, FileFault> {
    let damaged = |error: SafeTensorError| match error {
        SafeTensorError::HeaderTooSmall
        | SafeTensorError::InvalidHeaderLength
        | SafeTensorError::MetadataIncompleteBuffer => {
            FileFault::damaged("it has been cut short, or is not as long as it says")
        }
        other => FileFault::damaged(other),
    };
    let (_, header) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
    match header
        .metadata()
        .as_ref()
        .and_then(|own| own.get(MARK))
        .map(|version| version.parse::<u64>())
    {
        Some(Ok(1..=VERSION)) => {}
        Some(Ok(found @ 1..)) => {
            return Err(FileFault::TooNew { what: "compact version", found, newest: VERSION });
        }
        _ => return Err(FileFault::Foreign(", or is damaged: it has no version")),
    }
    let file = SafeTensors::deserialize(bytes).map_err(damaged)?;
    let tensors = file.tensors();
    if array::<u32>(&file, CHECKSUM)?[..]
        != [checksum(tensors.iter().map(|(name, own)| (name.as_str(), own.data())))]
    {
        return Err(FileFault::damaged("its checksum does not match"));
    }
    let mut contents: Contents<'_, Learned> =
        serde_json::from_slice(&array(&file, "model")?).map_err(FileFault::damaged)?;
    contents.tasks = names(&file)?.into();
    contents.rows = array::<u64>(&file, "rows")?.iter().map(|own| *own as usize).collect();
    contents.posteriors = posteriors(&file, "posteriors")?;
    if let Some(zeros) = &mut contents.zeros {
        zeros.posteriors = posteriors(&file, "zeros")?;
    }
    contents.into_model()
}

/// The arrays whose names start with `prefix`, if there are such.
fn posteriors(
    file: &SafeTensors<'_>,
    prefix: &str,
) -> Result<Option<Posteriors<'static>>, FileFault> {
    let name = |part: &str| format!("{prefix}.{part}");
    if file.tensor(&name("rows")).is_err() {
        return Ok(None);
    }
    Ok(Some(Posteriors {
        rows: array(file, &name("rows"))?,
        heads: array(file, &name("heads"))?,
        roots: array(file, &name("roots"))?,
        reliances: array(file, &name("reliances"))?,
        means: array(file, &name("means"))?,
        fills: array(file, &name("fills"))?,
        residuals: array(file, &name("residuals"))?,
    }))
}

fn array<T: Element>(file: &SafeTensors<'_>, name: &str) -> Result<Cow<'static, [T]>, FileFault> {
    let found = file.tensor(name).ok().filter(|own| own.dtype() == T::DTYPE);
    found
        .map(|own| T::read(own.data()).into())
        .ok_or_else(|| FileFault::damaged(format!("it has no array `{name}`")))
}

fn names(file: &SafeTensors<'_>) -> Result<Vec<String>, FileFault> {
    let garbled = || FileFault::damaged("its task names are garbled");
    let text = String::from_utf8(array(file, "names")?.into_owned()).map_err(|_| garbled())?;
    let mut rest = text.as_str();
    let next = |length: u32| {
        let (name, after) = rest.split_at_checked(length as usize)?;
        rest = after;
        Some(name.to_owned())
    };
    array(file, "name_lengths")?
        .iter()
        .copied()
        .map(next)
        .collect::<Option<_>>()
        .ok_or_else(garbled)
}
