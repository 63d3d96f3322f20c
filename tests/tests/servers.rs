//! The server engines against real servers.

use std::process::Command;
use std::time::Duration;

use thinkcap_engine::{Engine, Request, Sampling, Token};
use thinkcap_servers::{Kind, Options, ServerEngine};
use thinkcap_tests::{Server, from_make, mini_with_gguf};
use tokenizers::Tokenizer;

const USUAL: Sampling = Sampling { temperature: 0.6, top_p: 0.95, top_k: 20 };
/// The tokens of a line of the miniature reasoner's thinking.
const LINE: usize = 9;

fn tokenizer() -> Tokenizer {
    Tokenizer::from_file(mini_with_gguf().join("tokenizer.json")).unwrap()
}

fn ids(text: &str) -> Vec<Token> {
    tokenizer().encode(text, false).unwrap().get_ids().to_vec()
}

fn text(ids: &[Token]) -> String {
    tokenizer().decode(ids, false).unwrap()
}

fn prompt(days: usize) -> String {
    let question = format!(
        "A jar holds 90 sweets. One is eaten each day. How many are left after {days} days?"
    );
    format!("<|im_start|>user\n{question}<|im_end|>\n<|im_start|>assistant\n<think>\n")
}

fn options(kind: Kind, server: &Server) -> Options {
    Options {
        kind,
        url: server.url(),
        model: "mini".into(),
        api_key: None,
        ca_pem: None,
        longest: 500,
        sample_ids: ids(&prompt(3)),
        start_deadline: Duration::from_secs(420),
        quiet: Duration::from_secs(300),
    }
}

fn thinking(stream: u64, days: usize, max_new: u32) -> Request {
    let (context, stop) = (ids(&prompt(days)), ids("</think>").into());
    Request {
        id: 0,
        context,
        prompt_length: 0,
        max_new,
        stop,
        sampling: USUAL,
        stream,
        brief: false,
    }
}

/// Runs requests together, and returns the tokens of each.
fn sample(
    engine: &mut ServerEngine,
    requests: impl IntoIterator<Item = Request>,
) -> anyhow::Result<Vec<Vec<Token>>> {
    let mut samples = Vec::new();
    for request in requests {
        engine.submit(Request { id: samples.len() as u64, ..request });
        samples.push(Vec::new());
    }
    let mut unfinished = samples.len();
    while unfinished > 0 {
        for progress in engine.step()? {
            samples[progress.id as usize].extend(progress.tokens);
            unfinished -= usize::from(progress.finished);
        }
    }
    Ok(samples)
}

fn refusal<T>(result: anyhow::Result<T>) -> String {
    let Err(error) = result else { panic!("it should have been refused") };
    assert!(thinkcap_error::is_permanent(&error), "{error:#}");
    format!("{error:#}")
}

/// What every server must do.
fn keeps_the_contract(options: Options) {
    let connect = |options: Options| ServerEngine::connect(options);
    let engine = &mut connect(options.clone()).unwrap();

    // Thinking follows on unbroken, and ends with its closing marker.
    let traces = sample(engine, (0..4).map(|stream| thinking(stream, 40, 1000))).unwrap();
    for trace in &traces {
        let said = text(trace);
        let counted: Vec<&str> = said.lines().filter(|line| line.starts_with("Now")).collect();
        assert_eq!(
            counted,
            (0..=40).map(|day| format!("Now {:02}: {}", 40 - day, 90 - day)).collect::<Vec<_>>()
        );
        assert!(said.ends_with("00: 50\n</think>") && trace.len() % LINE == 1, "{said}");
    }
    assert!(traces.iter().any(|trace| *trace != traces[0]), "streams differ");
    let mut alone = || sample(engine, [thinking(9, 12, 1000)]).unwrap();
    assert_eq!(alone(), alone(), "a stream repeats");

    let limits = [1, 2, 255, 300];
    let cut = sample(engine, limits.map(|max_new| thinking(1, 70, max_new))).unwrap();
    assert_eq!(cut.iter().map(|trace| trace.len() as u32).collect::<Vec<_>>(), limits);

    // The end of a turn stops a request that lists it, and no other.
    let context =
        ids(&format!("{}Now 09: 90\n\n</think>\n\nThe final answer is \\boxed{{", prompt(9)));
    let answer =
        Request { context, brief: true, stop: ids("<|im_end|>").into(), ..thinking(1, 9, 12) };
    let answers = sample(engine, [answer.clone(), Request { stop: [].into(), ..answer }]).unwrap();
    assert_eq!(text(&answers[0]), "90}.<|im_end|>");
    assert!(answers[1].starts_with(&answers[0]) && answers[1].len() == 12);

    // At this temperature most samples are no valid UTF-8.
    let sampling = Sampling { temperature: 2.0, top_p: 1.0, top_k: 0 };
    let lost = (0..8).map(|stream| Request {
        context: ids("é√"),
        sampling,
        stop: [].into(),
        ..thinking(stream, 1, 40)
    });
    let noise = sample(engine, lost).unwrap();
    assert!(noise.iter().all(|tokens| tokens.len() == 40));
    assert!(noise.iter().any(|tokens| text(tokens).contains(char::REPLACEMENT_CHARACTER)));

    let context = engine.context_length();
    let filling = |max_new| Request {
        context: ids("Now").repeat(context - 4),
        stop: [].into(),
        ..thinking(1, 1, max_new)
    };
    assert_eq!(sample(engine, [filling(4)]).unwrap()[0].len(), 4);
    assert!(refusal(sample(engine, [filling(6)])).contains("context"));

    assert!(
        refusal(connect(Options { longest: context + 1, ..options.clone() })).contains("raise its")
    );
    let engine = connect(options.clone()).unwrap();
    assert_eq!(engine.tokenize(&prompt(4)).unwrap(), ids(&prompt(4)));
    assert!(engine.served().contains("mini-gguf"), "{}", engine.served());
    let kind = if options.kind == Kind::Vllm { Kind::Llamacpp } else { Kind::Vllm };
    assert!(refusal(connect(Options { kind, ..options })).contains("check `engine`"));
}

#[test]
fn llamacpp_keeps_the_contract() {
    let server = Server::llamacpp(&["--ctx-size", "2048", "--parallel", "2"]);
    keeps_the_contract(options(Kind::Llamacpp, &server));
}

#[test]
#[ignore = "vLLM is a large install: `make test-vllm`"]
fn vllm_keeps_the_contract() {
    keeps_the_contract(options(Kind::Vllm, &Server::vllm()));
}

/// The miniature reasoner has a token for each byte, and a grammar makes it write what is wanted.
#[test]
fn llamacpp_streams_no_id_inside_a_character_and_none_is_lost() {
    let said = "a√b ≈ é😀<c".repeat(20);
    let grammar = format!("root ::= \"{said}\"");
    let server = Server::llamacpp(&["--grammar", &grammar]);
    let engine = &mut ServerEngine::connect(options(Kind::Llamacpp, &server)).unwrap();
    let request = thinking(1, 9, said.len() as u32);
    assert_eq!(text(&sample(engine, [request]).unwrap()[0]), said);
}

#[test]
fn slots_that_share_one_context_take_turns() {
    let server = Server::llamacpp(&["--ctx-size", "512", "--parallel", "4", "--kv-unified"]);
    let engine = &mut ServerEngine::connect(options(Kind::Llamacpp, &server)).unwrap();
    let traces = sample(engine, (0..4).map(|stream| thinking(stream, 70, 400))).unwrap();
    assert!(traces.iter().all(|trace| trace.len() == 400));
}

#[test]
fn a_server_with_a_key_and_a_private_ca_needs_both() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str| folder.path().join(name).display().to_string();
    let certify = |name: &str, more: &str| {
        let args = format!(
            "req -x509 -newkey ed25519 -noenc -subj /CN={name} -keyout {name}.key -out {name}.pem {more}"
        );
        let mut openssl =
            Command::new(from_make("THINKCAP_LLAMA_SERVER").with_file_name("openssl"));
        let output = openssl.args(args.split_whitespace()).current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        Some(std::fs::read(file(&format!("{name}.pem"))).unwrap())
    };
    let (ca_pem, other_ca) = (certify("ca", ""), certify("other", ""));
    certify(
        "server",
        "-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    );
    let (key, certificate) = (file("server.key"), file("server.pem"));
    let server = Server::llamacpp(&[
        "--api-key",
        "sesame",
        "--ssl-key-file",
        &key,
        "--ssl-cert-file",
        &certificate,
    ]);

    let url = format!("https://127.0.0.1:{}/v1", server.port);
    // A key that was read from a file ends in a new line.
    let sound = Options {
        url,
        api_key: Some("sesame\n".into()),
        ca_pem,
        ..options(Kind::Llamacpp, &server)
    };
    let engine = &mut ServerEngine::connect(sound.clone()).unwrap();
    assert_eq!(sample(engine, [thinking(1, 9, 5)]).unwrap()[0].len(), 5);
    assert!(
        refusal(ServerEngine::connect(Options { api_key: None, ..sound.clone() }))
            .contains("apiKey")
    );
    assert!(
        refusal(ServerEngine::connect(Options { ca_pem: other_ca, ..sound }))
            .contains("private CA")
    );
}
