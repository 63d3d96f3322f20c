//! The commands that start no worker, run as users run them.

use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;
use thinkcap_crds::{Purchase, parse_manifest};

const MANIFEST: &str = "\
# purchase: None for now
apiVersion: thinkcap.dev/v1alpha1
kind: BudgetCampaign
metadata: {name: sums}
spec:
  models: [{name: m, source: a/b}, {name: n, source: a/c}]
  benchmarks: [{name: own, source: sums.csv, seeds: 5}, {name: aime, preset: aime-2024}]
  budgets: {probe: [0, 10, 20, 40, 80], targets: [100, 1000], answerTokens: 3}
  purchase: None # until approved
";

/// A working folder with a manifest, and with no cluster or hub in campaign.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        desk.write("c.yaml", MANIFEST);
        desk.write("sums.csv", "question,answer\none,1\ntwo,2\n");
        desk
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn command(&self, program: impl AsRef<Path>, args: &str) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(args.split(' ')).current_dir(&self.0).env_clear();
        command.env("HOME", self.0.path()).env("HF_HUB_OFFLINE", "1");
        command
    }

    /// Standard output on success, and else standard error.
    #[track_caller]
    fn exits(&self, code: i32, args: &str) -> String {
        let output = self.command(env!("CARGO_BIN_EXE_thinkcap"), args).output().unwrap();
        assert_eq!(output.status.code(), Some(code), "{args}: {output:?}");
        String::from_utf8(if code == 0 { output.stdout } else { output.stderr }).unwrap()
    }

    fn json(&self, args: &str) -> Value {
        serde_json::from_str(&self.exits(0, args)).unwrap()
    }
}

#[test]
fn init_writes_a_scout_campaign_and_never_overwrites() {
    let desk = Desk::new();
    assert_eq!(parse_manifest(&desk.exits(0, "init")).unwrap().spec.purchase, Purchase::Estimate);
    assert!(desk.exits(2, "init c.yaml").contains("c.yaml exists"));
    assert_eq!(desk.read("c.yaml"), MANIFEST);
    assert!(desk.exits(2, "init --name ../up").contains("metadata.name"));
}

#[test]
fn init_keeps_its_options_as_text_and_its_files_in_reach() {
    let desk = Desk::new();
    desk.write("#a:{b}.csv", "question,answer\nodd,7\n");
    std::fs::create_dir(desk.0.path().join("sub")).unwrap();
    desk.exits(0, "init sub/new.yaml --name null -m Org/Big_Model -b #a:{b}.csv");
    let campaign = parse_manifest(&desk.read("sub/new.yaml")).unwrap();
    assert_eq!(
        [campaign.metadata.name.unwrap(), campaign.spec.models[0].name.clone()],
        ["null", "big-model"]
    );
    let item = desk.json("items sub/new.yaml");
    assert_eq!([&item["benchmark"], &item["item"], &item["gold"]], ["a-b", "0", "7"]);
}

#[test]
fn plan_counts_shared_thinking_once_and_targets_only_when_they_may_run() {
    let desk = Desk::new();
    let responses = 2 * (2 * 5 + 30 * 16);
    let total = |jobs, cells: u64, thinking: u64| json!({"cells": 4 * cells, "jobs": jobs, "thinkingTokens": responses * thinking, "answerTokens": responses * cells * 3});
    for (purchase, expected) in [
        ("None", total(4 * 5 + 3, 5, 80)),
        ("All", total(4 * 7 + 3, 7, 1000)),
        ("All\n  traces: Independent\n  execution: {packing: Stage}", total(4 * 2 + 3, 7, 1250)),
    ] {
        desk.write("c.yaml", MANIFEST.replace("None # until approved", purchase));
        assert_eq!(desk.json("plan c.yaml -o json")["total"], expected, "{purchase}");
    }
    let hours = || {
        desk.json("plan c.yaml -o json --tokens-per-second 10")["mostGpuHours"].as_f64().unwrap()
    };
    assert!((hours() - 980.0 * 1271.0 / 36_000.0).abs() < 1e-9);
    desk.write("c.yaml", desk.read("c.yaml").replace("Stage", "Stage, maxGpuHours: 2"));
    assert_eq!(hours(), 2.0);
    assert!(desk.exits(0, "plan c.yaml").contains("1,225,000"));
}

#[test]
fn plan_counts_the_loads_of_each_packing() {
    let desk = Desk::new();
    for (execution, jobs, loads) in [
        ("{}", 4 * 7 + 3, [4 * 7, 2 * 2]),
        ("{packing: Stage, shards: 3}", 4 * 2 + 3, [4 * 2 * 3; 2]),
        ("{packing: Model}", 2 * 2 + 4 * 2 + 3, [2 * 2; 2]),
    ] {
        let purchase = format!("All\n  execution: {execution}");
        desk.write("c.yaml", MANIFEST.replace("None # until approved", &purchase));
        let plan = desk.json("plan c.yaml -o json");
        let counts = json!([plan["total"]["jobs"], [plan["loads"], plan["loadsOnOneMachine"]]]);
        assert_eq!(counts, json!([jobs, loads]), "{execution}");
    }
}

#[test]
fn buy_changes_one_word_of_a_manifest() {
    let desk = Desk::new();
    desk.exits(0, "buy c.yaml");
    assert_eq!(desk.read("c.yaml"), MANIFEST.replace("None # until", "Rule # until"));
    desk.exits(0, "buy c.yaml Scout");
    assert!(desk.exits(2, "buy c.yaml").contains("purchase is Scout"));
    desk.write("c.yaml", format!("{MANIFEST}  traces: Independent\n"));
    assert!(desk.exits(2, "buy c.yaml scout").contains("traces: Shared"));
}

#[test]
fn buy_only_adds_to_approved_in_a_manifest_of_any_style() {
    let desk = Desk::new();
    let as_json = serde_json::to_string_pretty(&parse_manifest(MANIFEST).unwrap()).unwrap();
    let with = |list| format!("{MANIFEST}  approved:{list}\n");
    let listed = "\n  - model: m\n    benchmark: own\n    budget: 100";
    for text in [MANIFEST.into(), with(" []"), with(listed), as_json] {
        desk.write("c.yaml", &text);
        desk.exits(0, "buy c.yaml --only m/own@100");
        desk.exits(0, "buy c.yaml --only n/aime --only m/own@100");
        let edited = desk.read("c.yaml");
        let spec = parse_manifest(&edited).unwrap().spec;
        assert_eq!((spec.purchase, spec.approved.len()), (Purchase::None, 3), "{edited}");
        assert_eq!(spec.approved_for("n", "aime"), [100, 1000]);
        assert!(
            edited.contains("# until approved") || serde_json::from_str::<Value>(&edited).is_ok()
        );
    }
    assert_eq!(desk.json("plan c.yaml -o json")["targets"]["cells"], 3);
    assert!(desk.exits(2, "buy c.yaml --only m/own@80").contains("choose from 100, 1000"));
    assert!(desk.exits(2, "buy c.yaml --only m").contains("MODEL/BENCHMARK"));
}

#[test]
fn plan_promises_no_limit_that_does_nothing_and_warns_of_repeated_traces() {
    let desk = Desk::new();
    let on_cpus = MANIFEST.replace("source: a/", "gpus: 0, sampling: {temperature: 0}, source: a/");
    desk.write("c.yaml", format!("{on_cpus}  execution: {{maxGpuHours: 0.001}}\n"));
    let (text, plan) = (desk.exits(0, "plan c.yaml"), desk.json("plan c.yaml -o json"));
    assert!(text.contains("Nothing limits m, n") && !text.contains("maxGpuHours stops"), "{text}");
    assert!(plan["mostGpuHours"].as_f64().unwrap() > 0.01);
    assert!(plan["warnings"][0].as_str().unwrap().starts_with("m has temperature 0"));

    desk.write(
        "c.yaml",
        format!("{MANIFEST}  execution: {{maxGpuHours: 0.01, gpuHourPrice: 300}}\n"),
    );
    let plan = desk.json("plan c.yaml -o json");
    assert_eq!((&plan["mostCost"], &plan["warnings"]), (&json!(3.0), &json!([])));
}

#[test]
fn status_reads_what_thinkcap_and_kubectl_save() {
    let desk = Desk::new();
    let status = json!({"phase": "Probing", "progress": "1/2"});
    let object = json!({"metadata": {"name": "sums"}, "status": status});
    let utf16 = format!("\u{feff}{object}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [
        object.to_string().into_bytes(),
        utf16,
        status.to_string().into(),
        format!("{MANIFEST}status: {status}").into(),
    ] {
        desk.write("sums.out", bytes);
        assert_eq!(
            desk.exits(0, "status sums.out"),
            "Probing, 1/2 cells\nNo advice yet: the probe has not finished\n"
        );
        assert_eq!(desk.json("status sums.out -o json")["metadata"]["name"], "sums");
    }
    assert!(desk.exits(3, "status sums.out --watch").contains("not decided"));
    desk.write("sums.out", &object.to_string()[..30]);
    assert!(desk.exits(2, "status sums.out").contains("-o json"));
}

#[test]
fn a_wrong_input_exits_with_2_and_names_it() {
    let desk = Desk::new();
    desk.write("typo.yaml", format!("{MANIFEST}  \"s\\e[2Jeed\": 1\n"));
    desk.write("sums.csv", "question,answer\none,\n");
    for (args, part) in [
        ("plan absent.yaml", "absent.yaml: No such file"),
        ("plan typo.yaml", "line 10"),
        ("items c.yaml", "sums.csv: line 2"),
        ("status c.yaml", "no store at .thinkcap"),
        ("status c.yaml --store .", "sums has not run"),
        ("export c.yaml --out sums.csv", "no store at .thinkcap"),
        ("verify nameless", "no cluster is set up"),
        ("retry c.yaml --kubeconfig absent", "absent"),
    ] {
        let errors = desk.exits(2, args);
        assert!(errors.contains(part) && !errors.contains('\u{1b}'), "{args}: {errors}");
    }
    assert_eq!(
        desk.read("sums.csv"),
        "question,answer\none,\n",
        "a failed export replaces nothing"
    );
}

#[test]
fn a_reader_that_stops_early_is_no_failure() {
    let desk = Desk::new();
    desk.write("sums.csv", format!("question,answer\n{}", "one,1\n".repeat(2000)));
    let mut command = desk.command(env!("CARGO_BIN_EXE_thinkcap"), "items c.yaml");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn bash_completes_commands() {
    let desk = Desk::new();
    let ask =
        "COMP_WORDS=(thinkcap ver); COMP_CWORD=1; _thinkcap thinkcap ver thinkcap; echo $COMPREPLY";
    desk.write("ask.sh", desk.exits(0, "completions bash") + ask);
    assert_eq!(desk.command("bash", "ask.sh").output().unwrap().stdout, b"verify\n");
}

#[test]
fn as_a_plugin_its_help_says_kubectl() {
    let desk = Desk::new();
    let plugin = desk.0.path().join("kubectl-thinkcap");
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_thinkcap"), &plugin).unwrap();
    let help = desk.command(plugin, "status --help").output().unwrap().stdout;
    assert!(String::from_utf8(help).unwrap().contains("Usage: kubectl thinkcap status"));
}
