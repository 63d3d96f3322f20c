//! `thinkcap report`, run as users run it, on statuses that thinkcap itself made.

mod browser;
mod pages;

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

/// Its output, or else its errors.
fn thinkcap(folder: &TempDir, args: &[&str]) -> Result<String, String> {
    let output = Command::new(env!("CARGO_BIN_EXE_thinkcap"))
        .current_dir(folder)
        .args(args)
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// Runs a command that prints a status, and looks at that status's report.
fn look(folder: &TempDir, command: &[&str]) -> Option<Value> {
    let status = thinkcap(folder, &[command, &["-o", "json"]].concat()).unwrap();
    std::fs::write(folder.path().join("status.json"), status).unwrap();
    thinkcap(folder, &["report", "status.json", "--out", "report.html"]).unwrap();
    inspect(folder)
}

/// Looks at the folder's `report.html`. Any fault fails the test.
fn inspect(folder: &TempDir) -> Option<Value> {
    browser::inspect(folder.path()).inspect(|seen| assert_eq!(seen["faults"], json!([])))
}

/// A folder with `records.csv`: each model on five benchmarks at eight budgets.
fn records(models: &[String]) -> TempDir {
    let mut rows =
        "model,benchmark,item,sample,budget,thinking_tokens,hit_cap,correct\n".to_owned();
    for (pair, (model, benchmark)) in itertools::iproduct!(models, 0..5).enumerate() {
        for (item, budget) in
            itertools::iproduct!(1..=16, [0, 512, 1024, 2048, 4096, 8192, 16384, 32768])
        {
            let length = item * item * (5 + pair * 37 % 100) + 2000 * (benchmark % 3);
            let (thinking, capped) = (length.min(budget), length >= budget);
            let correct =
                if capped { budget > 0 && item < budget / 1500 } else { (item + pair) % 7 > 0 };
            let model = model.replace('"', "\"\"");
            writeln!(
                rows,
                "\"{model}\",set-{benchmark},{item},0,{budget},{thinking},{capped},{correct}"
            )
            .unwrap();
        }
    }
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("records.csv"), rows).unwrap();
    folder
}

#[test]
fn the_demo_looks_right() {
    let Some(seen) =
        look(&TempDir::new().unwrap(), &["run", project("examples/demo.yaml").to_str().unwrap()])
    else {
        return;
    };
    assert_eq!(seen["headline"], "Buy more thinking for 1 of 2 pairs");
    assert_eq!((&seen["charts"], &seen["cards"]), (&json!(2), &json!(2)));
}

#[test]
fn real_records_look_right() {
    let Some(folder) = thinkcap_test_support::shared_data("records") else { return };
    let files = std::fs::read_dir(folder).unwrap();
    let files: Vec<_> = files.map(|file| file.unwrap().path().display().to_string()).collect();
    let command: Vec<_> =
        ["analyze", "--scout"].into_iter().chain(files.iter().map(String::as_str)).collect();
    let Some(seen) = look(&TempDir::new().unwrap(), &command) else { return };
    assert_eq!((&seen["charts"], &seen["measured"]), (&json!(12), &json!(28)));
}

#[test]
fn a_thousand_cells_with_the_longest_names_fold_to_a_tenth() {
    let models: Vec<_> = (0..25).map(|at| format!("{at:w>63}")).collect();
    let Some(seen) = look(&records(&models), &["analyze", "records.csv", "--scout"]) else {
        return;
    };
    assert_eq!((&seen["charts"], &seen["cards"]), (&json!(125), &json!(125)));
    assert!(seen["folded"].as_f64().unwrap() < 0.1, "{seen}");
}

#[test]
fn markup_in_a_name_stays_text() {
    let name = r#"</title></svg>"'><img src=x><script>alert(1)</script>&amp;"#;
    let Some(seen) = look(&records(&[name.into()]), &["analyze", "records.csv"]) else { return };
    assert_eq!(seen["model"], name);
}

#[test]
fn a_status_reads_the_same_however_it_was_saved() {
    let folder = records(&["a".into()]);
    let mut object: Value = serde_json::from_str(
        &thinkcap(&folder, &["analyze", "records.csv", "-o", "json"]).unwrap(),
    )
    .unwrap();
    object["metadata"]["name"] = "saved".into();
    let report = |bytes: Vec<u8>| {
        std::fs::write(folder.path().join("saved.json"), bytes).unwrap();
        thinkcap(&folder, &["report", "saved.json"])
    };
    let clean = report(object.to_string().into()).unwrap();
    let from_powershell =
        format!("\u{feff}{object:#}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let yaml = serde_saphyr::to_string(&object).unwrap().into();
    for saved in [object["status"].to_string().into(), yaml, from_powershell] {
        assert_eq!(report(saved).as_ref(), Ok(&clean));
    }
    for (wrong, cause) in [(r#"{"status": {}}"#, "no status"), ("{\n\"status\": ", "line 2")] {
        let error = report(wrong.into()).unwrap_err();
        assert!(error.contains("saved.json") && error.contains(cause), "{error}");
    }
}
