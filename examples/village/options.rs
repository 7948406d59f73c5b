//! The command line.

use std::ffi::OsString;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

pub const HELP: &str = "\
Plays a village of 500 scripts at 144 Hz, while 2,000 chunks stream in around the player.

Usage: cargo run --release --example village -- [OPTIONS]

Options:
  --share S      The villagers' minimum share of the time, from 0 to 1 [default: 0.3]
  --frames N     Frames to play after loading, from 1 to 100000 [default: 1440]
  -h, --help     Print this help
";

pub struct Options {
    pub share: f64,
    pub frames: u32,
}

impl Options {
    /// Returns `None` if help was asked for.
    pub fn parse(mut args: impl Iterator<Item = OsString>) -> Result<Option<Self>, String> {
        let mut options = Self { share: 0.3, frames: 1_440 };
        while let Some(arg) = args.next() {
            match arg.to_str() {
                Some(flag @ "--share") => options.share = number(flag, args.next(), 0.0..=1.0)?,
                Some(flag @ "--frames") => options.frames = number(flag, args.next(), 1..=100_000)?,
                Some("-h" | "--help") => return Ok(None),
                _ => return Err(format!("unknown argument {arg:?}")),
            }
        }
        Ok(Some(options))
    }
}

fn number<T>(flag: &str, text: Option<OsString>, range: RangeInclusive<T>) -> Result<T, String>
where
    T: FromStr + PartialOrd + Display,
{
    let text = text.ok_or(format!("{flag} needs a value"))?;
    let parsed = text.to_str().and_then(|text| text.parse().ok());
    parsed.filter(|number| range.contains(number)).ok_or_else(|| {
        format!("{flag} takes a number from {} to {}, not {text:?}", range.start(), range.end())
    })
}
