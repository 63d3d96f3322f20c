//! Each limit of the sandbox, against files and loopback servers that the test makes.
//!
//! `sandbox.txt` holds the programs, since the cluster suite runs the same ones in a pod.

use std::io::ErrorKind::WouldBlock;
use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use thinkcap_graders::code::{Sandbox, Task, Tests};

fn passes(program: &str) -> bool {
    let tests = Tests::Script("assert f() == 1".into());
    let task = Task {
        preamble: String::new(),
        entry: None,
        reference: Some("f = lambda: 1".into()),
        tests,
    };
    let response = format!("```python\n{program}\ndef f(): return 1\n```");
    let mut session = Sandbox::open().unwrap().session().unwrap();
    session.grade(&task, &[&response]).unwrap()[0].correct
}

/// The programs under a heading of `sandbox.txt`.
fn programs(heading: &str) -> Vec<String> {
    let section =
        include_str!("sandbox.txt").split("\n# ").find_map(|part| part.strip_prefix(heading));
    section.unwrap().lines().skip(1).map(|line| line.replace('⏎', "\n")).collect()
}

#[test]
fn ordinary_programs_pass() {
    for program in programs("Allowed") {
        assert!(passes(&program), "{program}");
    }
}

#[test]
fn a_program_that_leaves_early_or_passes_a_limit_fails() {
    for program in programs("Leaving early").into_iter().chain(programs("Limits")) {
        assert!(!passes(&program), "{program}");
    }
}

#[test]
fn a_program_reaches_no_file_server_or_process_of_the_users() {
    let folder = tempfile::tempdir().unwrap();
    let (file, socket) = (folder.path().join("secret"), folder.path().join("socket"));
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = UdpSocket::bind(tcp.local_addr().unwrap()).unwrap();
    let unix = UnixListener::bind(&socket).unwrap();
    let fill = |program: &String| {
        let program = program.replace("FOLDER", folder.path().to_str().unwrap());
        program.replace("PORT", &tcp.local_addr().unwrap().port().to_string())
    };
    std::fs::write(&file, "kept").unwrap();
    let mode = || file.metadata().unwrap().permissions().mode();
    let (before, attempts) =
        (mode(), programs("Reaching out").iter().map(fill).collect::<Vec<_>>());
    for program in &attempts {
        assert!(!passes(program), "{program}");
    }
    assert_eq!((std::fs::read_to_string(&file).unwrap(), mode()), ("kept".into(), before));
    assert_eq!(folder.path().read_dir().unwrap().count(), 2);
    tcp.set_nonblocking(true)
        .and(udp.set_nonblocking(true))
        .and(unix.set_nonblocking(true))
        .unwrap();
    let heard = [tcp.accept().map(drop), udp.recv(&mut [0]).map(drop), unix.accept().map(drop)];
    assert!(
        heard.iter().all(|heard| heard.as_ref().is_err_and(|error| error.kind() == WouldBlock))
    );

    // It is the sandbox that stops them: outside it, each of them works.
    for program in &attempts {
        std::fs::write(&file, "kept").unwrap();
        let mut python = std::process::Command::new("python3");
        assert!(python.args(["-c", program]).status().unwrap().success(), "{program}");
    }
}

#[test]
fn a_busy_machine_does_not_time_a_right_program_out() {
    let done = AtomicBool::new(false);
    let cores = std::thread::available_parallelism().unwrap().get();
    std::thread::scope(|scope| {
        for _ in 0..8 * cores {
            scope.spawn(|| {
                while !done.load(Relaxed) {
                    std::hint::spin_loop()
                }
            });
        }
        // It takes longer than its three seconds by the clock, and less of the CPU.
        let program = "import time\nend = time.monotonic() + 6\nwhile time.monotonic() < end: pass";
        let passed = std::panic::catch_unwind(|| passes(program));
        done.store(true, Relaxed);
        assert!(passed.unwrap());
    });
}
