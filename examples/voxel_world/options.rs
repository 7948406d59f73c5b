//! The command line.

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;
use std::thread;
use std::time::Duration;

pub const HELP: &str = "\
Plays one seeded voxel game three ways at 60 Hz, and compares their frame times:
everything at once, a plain callback queue with a time budget, and framewise.

Usage: cargo run --release --example voxel_world -- [OPTIONS]

Options:
  --budget MS    Milliseconds of each frame that the game's systems may use,
                 from 0.05 to 16 [default: 2]
  --frames N     Frames to play each way, from 1 to 36000 [default: 420]
  --runs N       Times to play each way, from 1 to 20; the figures cover
                 them all [default: 1]
  --workers N    Threads in the queue's pool and in framewise's, from 1 to 64
                 [default: all cores but one, and at most 4]
  --seed N       Picks the terrain and the script [default: 1]
  --trace FILE   Write the last framewise run as Chrome trace JSON, for Perfetto
  -h, --help     Print this help
";

pub struct Options {
    pub budget: Duration,
    pub frames: u64,
    pub runs: usize,
    pub workers: usize,
    pub seed: u64,
    pub trace: Option<PathBuf>,
}

impl Options {
    /// Returns `None` if help was asked for.
    pub fn parse(mut args: impl Iterator<Item = OsString>) -> Result<Option<Self>, String> {
        let workers =
            thread::available_parallelism().map_or(1, |cores| cores.get() - 1).clamp(1, 4);
        let mut options = Self {
            budget: Duration::from_millis(2),
            frames: 420,
            runs: 1,
            workers,
            seed: 1,
            trace: None,
        };
        while let Some(arg) = args.next() {
            let (flag, attached) = match arg.to_str().and_then(|arg| arg.split_once('=')) {
                Some((flag, value)) => (flag.into(), Some(OsString::from(value))),
                None => (arg.to_string_lossy(), None),
            };
            let value = || {
                attached
                    .or_else(|| args.next().filter(|next| !is_flag(next)))
                    .ok_or(format!("{flag} needs a value"))
            };
            match &*flag {
                "--budget" => {
                    let ms = number(&flag, &value()?, "a number of milliseconds", 0.05..=16.0)?;
                    options.budget = Duration::from_secs_f64(ms / 1e3);
                }
                "--frames" => {
                    options.frames = number(&flag, &value()?, "a whole number", 1..=36_000)?;
                }
                "--runs" => options.runs = number(&flag, &value()?, "a whole number", 1..=20)?,
                "--workers" => {
                    options.workers = number(&flag, &value()?, "a whole number", 1..=64)?;
                }
                "--seed" => {
                    options.seed = number(&flag, &value()?, "a whole number", 0..=u64::MAX)?;
                }
                "--trace" => options.trace = Some(value()?.into()),
                "-h" | "--help" => return Ok(None),
                _ => return Err(format!("unknown argument {arg:?}")),
            }
        }
        Ok(Some(options))
    }
}

fn is_flag(arg: &OsStr) -> bool {
    arg.as_encoded_bytes().starts_with(b"--")
}

fn number<T>(flag: &str, text: &OsStr, kind: &str, range: RangeInclusive<T>) -> Result<T, String>
where
    T: FromStr + PartialOrd + Display,
{
    let parsed = text.to_str().and_then(|text| text.parse().ok());
    parsed.filter(|number| range.contains(number)).ok_or_else(|| {
        format!("{flag} takes {kind} from {} to {}, not {text:?}", range.start(), range.end())
    })
}
