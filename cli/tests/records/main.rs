//! The commands that take records and logs, run as users run them.

mod compare;
mod frontier;
mod import;
mod public_logs;
mod show;
mod soft;

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

/// A folder to work in.
struct Desk(TempDir);

struct Outcome {
    code: Option<i32>,
    out: String,
    err: String,
}

type Row = HashMap<String, String>;

impl Desk {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, bytes).unwrap();
        path
    }

    fn run(&self, args: &[&str]) -> Outcome {
        let mut command = Command::new(env!("CARGO_BIN_EXE_thinkcap"));
        let command = command.current_dir(&self.0).env("KUBECONFIG", "absent");
        let output = command.env_remove("KUBERNETES_SERVICE_HOST").args(args).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome { code: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }

    fn ok(&self, args: &[&str]) -> Outcome {
        let outcome = self.run(args);
        assert_eq!(outcome.code, Some(0), "{}", outcome.err);
        outcome
    }

    fn json(&self, args: &[&str]) -> serde_json::Value {
        serde_json::from_str(&self.ok(&[args, &["-o", "json"]].concat()).out).unwrap()
    }

    /// The error of a command that refuses its input and prints nothing.
    fn refusal(&self, args: &[&str]) -> String {
        let Outcome { code, out, err } = self.run(args);
        assert_eq!((code, &*out), (Some(2), ""), "{err}");
        err
    }

    fn import(&self, args: &[&str]) -> (Vec<Row>, String) {
        let Outcome { out, err, .. } = self.ok(&[&["import"], args].concat());
        (csv::Reader::from_reader(out.as_bytes()).deserialize().map(Result::unwrap).collect(), err)
    }
}

/// Some columns of each row, with commas between them.
fn pick(rows: &[Row], columns: &str) -> Vec<String> {
    let cells = |row: &Row| columns.split(',').map(|c| &*row[c]).collect::<Vec<_>>().join(",");
    rows.iter().map(cells).collect()
}

/// Some fields of each object in a list, with commas between them.
fn fields(list: &serde_json::Value, names: &str) -> Vec<String> {
    let row = |object: &serde_json::Value| {
        let values =
            names.split(',').map(|name| object.pointer(&format!("/{name}")).unwrap().to_string());
        values.collect::<Vec<_>>().join(",").replace('"', "")
    };
    list.as_array().unwrap().iter().map(row).collect()
}
