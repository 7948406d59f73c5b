//! Programs that must not compile, in `tests/compile_fail/`.
//!
//! Each has exactly one error, on the line after its `// error:` comment and with those words.
//! Snapshots of the whole message would also pin the compiler's version and our private types.

use std::path::Path;
use std::process::Command;
use std::{fs, io};

use serde_json::Value;

#[test]
fn misuse_does_not_compile() -> io::Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let project = Path::new(env!("CARGO_TARGET_TMPDIR")).join("compile_fail");
    let mut manifest = format!(
        "[package]\nname = 'cases'\nedition = '2024'\n[workspace]\n\
         [dependencies]\nframewise = {{ path = {root:?} }}\n"
    );
    let mut cases = Vec::new();
    for entry in fs::read_dir(root.join("tests/compile_fail"))? {
        let path = entry?.path();
        let name = path.file_stem().unwrap().to_string_lossy().into_owned();
        manifest += &format!("[[bin]]\nname = {name:?}\npath = {path:?}\n");
        cases.push((name, fs::read_to_string(path)?));
    }
    assert!(!cases.is_empty());
    fs::create_dir_all(&project)?;
    fs::write(project.join("Cargo.toml"), manifest)?;
    fs::copy(root.join("Cargo.lock"), project.join("Cargo.lock"))?;

    let output = Command::new(env!("CARGO"))
        .args(["check", "--bins", "--keep-going", "--message-format=json", "--target-dir=target"])
        .current_dir(project)
        .output()?;
    let messages: Vec<Value> = serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter()
        .collect::<Result<_, _>>()?;

    for (name, source) in cases {
        let (line, words) = (2..)
            .zip(source.lines())
            .find_map(|(next, text)| Some((next, text.trim().strip_prefix("// error: ")?)))
            .unwrap_or_else(|| panic!("{name} has no `// error:` comment"));
        let errors: Vec<_> = messages
            .iter()
            .filter(|entry| entry["target"]["name"] == name)
            .map(|entry| &entry["message"])
            .filter(|message| message["level"] == "error")
            .collect();
        let [error] = errors[..] else {
            let log = String::from_utf8_lossy(&output.stderr);
            panic!("{name} should have one error, and has {}\n{log}", errors.len());
        };
        let mut spans = error["spans"].as_array().unwrap().iter();
        assert!(
            error["message"].as_str().unwrap().contains(words)
                && spans.any(|span| span["is_primary"] == true && span["line_start"] == line),
            "{name} should fail at line {line} with {words:?}, not with\n{}",
            error["rendered"].as_str().unwrap(),
        );
    }
    Ok(())
}
