//! What the benchmarks share. They print Markdown, in the shape of `docs/benchmarks.md`.

use std::fmt::Display;
use std::process::Command;

/// The words on the command line, which choose the parts to run.
pub struct Filter(Vec<String>);

impl Filter {
    /// Ends the program if a word is not one of `known`, since it would run nothing.
    pub fn from_args(known: &[&str]) -> Self {
        let words: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
        if !words.is_empty() && !words.iter().any(|word| known.contains(&word.as_str())) {
            eprintln!("nothing to run here; this benchmark's words are: {}", known.join(", "));
            std::process::exit(0);
        }
        Self(words)
    }

    pub fn wants(&self, part: &str) -> bool {
        self.0.is_empty() || self.0.iter().any(|word| word == part)
    }
}

pub fn print_processor() {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let name = processor().unwrap_or_else(|| format!("an unnamed {}", std::env::consts::ARCH));
    println!("Processor: {name}, {cores} cores available, {}.", std::env::consts::OS);
}

fn processor() -> Option<String> {
    match std::env::consts::OS {
        "windows" => std::env::var("PROCESSOR_IDENTIFIER").ok(),
        "macos" => {
            let sysctl = Command::new("sysctl").args(["-n", "machdep.cpu.brand_string"]).output();
            Some(String::from_utf8(sysctl.ok()?.stdout).ok()?.trim().to_owned())
        }
        _ => {
            let info = std::fs::read_to_string("/proc/cpuinfo").ok()?;
            let mut fields = info.lines().filter_map(|line| line.split_once(':'));
            let mut field = |name| Some(fields.find(|(key, _)| key.trim() == name)?.1.trim());
            // A virtual machine often gives only the brand as the name.
            let (family, model) = (field("cpu family")?, field("model")?);
            Some(format!("{} (family {family}, model {model})", field("model name")?))
        }
    }
}

/// Begins a table.
pub fn head(corner: &str, columns: impl IntoIterator<Item: Display>) {
    let columns: Vec<_> = columns.into_iter().collect();
    println!();
    row(corner, &columns);
    row("---", columns.iter().map(|_| "---"));
}

pub fn row(name: &str, cells: impl IntoIterator<Item: Display>) {
    let cells = cells.into_iter().map(|cell| cell.to_string());
    let padded = |cell: String| if cell.is_empty() { " |".into() } else { format!(" {cell} |") };
    println!("|{}", std::iter::once(name.to_owned()).chain(cells).map(padded).collect::<String>());
}

/// A count, with commas between the thousands.
pub fn commas(count: usize) -> String {
    match count {
        0..1_000 => count.to_string(),
        _ => format!("{},{:03}", commas(count / 1_000), count % 1_000),
    }
}
