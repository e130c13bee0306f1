use super::{Redactor, Rules};
use mcpcap::{Body, Channel, Payload, PayloadFlags, Record, RequestHead, Stream};
use proptest::prelude::*;

fn secrets() -> Rules {
    Rules { secrets: true, homes: vec!["/home/kim".into()], ..Rules::default() }
}

fn redacted(redactor: &mut Redactor, text: &str, flags: PayloadFlags) -> String {
    let mut payload = Payload::new(
        Stream::stdio(Channel::ServerToClient),
        text.replace('§', "Zq7Zq7Zq7Zq7Zq7Zq7Zq7").into_bytes(),
    );
    payload.flags = flags;
    let mut record = Record::frame(0, Body::Payload(payload));
    redactor.redact(&mut record);
    let Body::Payload(payload) = record.body else { unreachable!() };
    String::from_utf8(payload.bytes.into_owned()).unwrap()
}

/// Each line is given, and expected with `«…»` replaced by the placeholder whose number follows.
#[track_caller]
fn assert_redacts(rules: Rules, lines: &[&str]) {
    let (mut redactor, marked) = (Redactor::new(rules), regex::Regex::new(r"«(.*?)»(\d)").unwrap());
    for line in lines {
        let flags = if line.contains("data:") { PayloadFlags::SSE } else { PayloadFlags::empty() };
        assert_eq!(
            redacted(&mut redactor, &marked.replace_all(line, "$1"), flags),
            marked.replace_all(line, "[redacted-$2]")
        );
    }
}

#[test]
fn secrets_go_and_every_other_byte_stays() {
    assert_redacts(
        secrets(),
        &[
            r#"{"id" : 1.0,"a":{"echo":"x «p\u00e4ss\"§»1 \ud83c", "API-Key" : "«päss\"§»1"}}"#,
            r#"{"a":{"text":"{\"inner\":{\"password\":\"«hunter2»2\",\"n\":1}}"}}"#,
            "login «hunter2»2 failed, unlike hunter22",
            r#"{"a":{"env":[{"value":"«v§»3","name":"DB_PASS"}],"args":["--token","«t§»4","x"]}}"#,
            r#"{"a":{"Authorization":"Bearer «b§»5","credentials":{"type":"basic","user":"«kim-7»6"}}}"#,
            "id: 7\r\ndata: {\"a\":\r\ndata: [\"«b§»5\"]}\r\n\r\n",
            r#"{"a":{"secret":"«cut off»7"#,
            "GET /?q=«p%C3%A4ss%22§»1",
            r#"{"a":{"headers":[["Accept","*"],["Cookie","«c§»8"]],"rows":[["token","user","age"]]}}"#,
        ],
    );
}

#[test]
fn the_outermost_members_of_a_line_are_searched_like_any_other() {
    let rules = Rules {
        keys: vec!["id".into(), "user".into()],
        values: vec![regex::bytes::Regex::new(r"\d{4}-\d{4}").unwrap()],
        paths: vec!["$.place".parse().unwrap()],
        ..secrets()
    };
    assert_redacts(
        rules,
        &[
            r#"{"level":30,"password":"«a§»1","user":"«kim»2","msg":"card «1234-5678»3","place":"«pier»4"}"#,
            r#"[{"jsonrpc":"2.0","id":"7","method":"m","api_key":"«b§»5"}]"#,
            r#"{"body":"{\"token\":\"«c§»6\"}","name":"DB_PASS","value":"«d§»7"}"#,
        ],
    );
}

#[test]
fn what_only_looks_secret_stays() {
    assert_redacts(
        secrets(),
        &[
            r#"{"a":{"properties":{"token":{"type":"string","description":"Your token.","default":"«d§»1"}},"required":["token"]}}"#,
            r#"{"a":{"_meta":{"progressToken":"pZq7Zq7Zq7Zq7Zq7Zq7"},"maxTokens":100,"auth":true,"token":""}}"#,
            r#"{"method":"text","a":{"password":"«text»2","type":"text","text":"a «text»2"}}"#,
            "/home/kimberly",
        ],
    );
}

#[test]
fn a_private_key_goes_line_by_line() {
    let begin = ["«-----BEGIN PRIV", "ATE KEY-----»1\n"].concat();
    assert_redacts(secrets(), &[&begin, "«§+/»2\n", "«-----END PRIVATE KEY-----»3\n", "ready\n"]);
}

#[test]
fn numbers_homes_and_wide_text() {
    let mut redactor = Redactor::new(secrets());
    let mut redacted = |text: &str| redacted(&mut redactor, text, PayloadFlags::empty());
    assert_eq!(
        redacted(r#"{"a":{"t":"{\"pwd\":4711}","p":"\/home\/kim/x"}}"#),
        r#"{"a":{"t":"{\"pwd\":\"[redacted-1]\"}","p":"~/x"}}"#
    );
    let wide = |text: &str| String::from_iter(text.chars().flat_map(|letter| [letter, '\0']));
    assert_eq!(redacted(&wide("TOKEN=abc123 ok")), wide("TOKEN=[redacted-2] ok"));
}

#[test]
fn the_users_keys_values_and_paths() {
    let (keys, values) = (vec!["home_port".into()], vec![r"\d{4}-\d{4}".parse().unwrap()]);
    let rules =
        Rules { keys, values, paths: vec!["$.arguments.crew[1]".parse().unwrap()], ..Rules::default() };
    assert_redacts(
        rules,
        &[
            r#"{"params":{"arguments":{"homePort":"«Gullhaven»1","card":"no. «1234-5678»2","crew":["Ann",{"n":"«Bo»3"}],"token":"x"}}}"#,
            "HOME-PORT: «east»4",
        ],
    );
}

#[test]
fn the_users_patterns_reach_every_key_and_value_but_the_protocols_own() {
    assert_redacts(
        Rules { values: vec![r"ACME\d|text|4711|params".parse().unwrap()], ..Rules::default() },
        &[
            r#"{"jsonrpc":"2.0","params":{"arguments":{"type":"«ACME1»1","«ACME2»2":1,"b":{"role":"«text»3"}}}}"#,
            r#"{"jsonrpc":"2.0","result":{"content":[{"type":"text","text":"{\"status\":\"«ACME1»1\"}"}]}}"#,
            r#"{"level":"«ACME2»2","«ACME1»1":0}"#,
        ],
    );
}

#[test]
fn a_header_waits_for_the_argument_that_it_mirrors() {
    let mut redactor = Redactor::new(Rules { keys: vec!["city".into()], ..Rules::default() });
    let mut head = RequestHead::default();
    (head.exchange, head.headers) = (1, vec![("mcp-param-place".into(), "=?base64?WsO8cmljaA==?=".into())]);
    let body = Payload::new(
        Stream { channel: Channel::ClientToServer, exchange: 1 },
        r#"{"params":{"city":"Zürich"}}"#.as_bytes(),
    );
    let mut written = Vec::new();
    for record in
        [Record::unnumbered(0, Body::RequestHead(head.into())), Record::frame(0, Body::Payload(body))]
    {
        redactor.pass(record, |record| written.push(record.clone().into_owned().body));
    }
    assert!(
        matches!(&written[..], [Body::RequestHead(head), Body::Payload(_)] if head.headers[0].1 == "[redacted-1]")
    );
}

#[test]
fn structure_alone_keeps_what_steers_the_protocol() {
    let mut redactor = Redactor::new(Rules { structure_only: true, ..Rules::default() });
    let mut kept =
        |text: &str| redacted(&mut redactor, text, PayloadFlags::empty()).replace("[redacted]", "…");
    assert_eq!(
        kept(
            r#"{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"t","arguments":{"name":"Ann","type":[3,true]},"_meta":{"progressToken":7,"user":"u"}}}"#
        ),
        r#"{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"t","arguments":{"name":"…","type":[0,false]},"_meta":{"progressToken":7,"user":"…"}}}"#
    );
    assert_eq!(
        kept(
            r#"[{"jsonrpc":"2.0","id":7,"result":{"isError":true,"content":[{"type":"text","text":"x"}]}}]"#
        ),
        r#"[{"jsonrpc":"2.0","id":7,"result":{"isError":true,"content":[{"type":"text","text":"…"}]}}]"#
    );
    assert_eq!(kept("Ann logged in\r\n"), "…\r\n");
}

proptest! {
    #![proptest_config(crate::testing::seeded(2000))]
    #[test]
    fn json_stays_json(parts in prop::collection::vec(prop::sample::select(&[
        "token=", "§", "\\\"", "\\\\", "\\n", "\\u00e9", "\\ud83c", "é", "{", "}", "\\\"secret\\\":", "1234", " ", "/home/kim", "Bearer ",
    ][..]), 0..12), is_cut in any::<bool>()) {
        let rules = Rules { values: vec![r"(?-u)\xa9|d83|4.".parse().unwrap()], ..secrets() };
        let text = format!(r#"{{"a":{{"{0}":"{0}{1}"#, parts.concat(), if is_cut { "" } else { "\"}}" });
        let edited = redacted(&mut Redactor::new(rules), &text, PayloadFlags::empty());
        prop_assert_eq!(crate::json::Json::parse(&edited).is_ok(), !is_cut, "{}", edited);
    }
}
