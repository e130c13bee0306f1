//! The redactor on whole records. In these texts, `§` stands for a random-looking token.

use super::{Redactor, Rules};
use crate::json::Json;
use crate::testing;
use base64::prelude::{BASE64_STANDARD, Engine};
use mcpcap::{Body, Channel, Payload, PayloadFlags, Record, RequestHead, Stream};
use proptest::prelude::*;
use regex::Regex;

const TOKEN: &str = "Zq7Zq7Zq7Zq7Zq7Zq7Zq7";

fn secrets() -> Rules {
    Rules { secrets: true, homes: vec!["/home/kim".into()], ..Rules::default() }
}

fn redact_line(redactor: &mut Redactor, line: &str) -> String {
    let bytes = line.replace('§', TOKEN).into_bytes();
    let mut payload = Payload::new(Stream::stdio(Channel::ServerToClient), bytes);
    payload.flags.set(PayloadFlags::SSE, line.contains("data:"));
    let mut record = Record::frame(0, Body::Payload(payload));
    redactor.redact(&mut record);
    let Body::Payload(payload) = record.body else { unreachable!() };
    String::from_utf8(payload.bytes.into_owned()).unwrap()
}

/// Gives the lines to one redactor in turn. `«secret»3` marks a text that must become `[redacted-3]`.
#[track_caller]
fn assert_redacts(rules: Rules, lines: &[&str]) {
    let mut redactor = Redactor::new(rules);
    let marked = Regex::new(r"«(.*?)»(\d)").unwrap();
    for line in lines {
        let given = marked.replace_all(line, "$1");
        let expected = marked.replace_all(line, "[redacted-$2]").replace('§', TOKEN);
        assert_eq!(redact_line(&mut redactor, &given), expected);
    }
}

#[test]
fn secrets_go_and_every_other_byte_stays() {
    assert_redacts(
        secrets(),
        &[
            r#"{"id" : 1.0,"a":{"echo":"x «p\u00e4ss\"word»1 \ud83c", "API-Key" : "«päss\"word»1"}}"#,
            r#"{"a":{"text":"{\"inner\":{\"password\":\"«hunter2»2\",\"n\":1}}"}}"#,
            "login «hunter2»2 failed, unlike hunter22",
            r#"{"a":{"env":[{"value":"«v§»3","name":"DB_PASS"}],"args":["--token","«t§»4","x"]}}"#,
            r#"{"a":{"Authorization":"Bearer «b§»5","credentials":{"type":"basic","user":"«kim-7»6"}}}"#,
            "id: 7\r\ndata: {\"a\":\r\ndata: [\"«b§»5\"]}\r\n\r\n",
            r#"{"a":{"secret":"«cut off»7"#,
            "GET /?q=«p%C3%A4ss%22word»1",
            r#"{"a":{"headers":[["Accept","*"],["Cookie","«c§»8"]],"rows":[["token","user","age"]]}}"#,
        ],
    );
}

#[test]
fn the_outermost_members_of_a_line_are_searched_like_any_other() {
    let rules = Rules {
        keys: vec!["id".into(), "user".into()],
        values: vec![r"\d{4}-\d{4}".parse().unwrap()],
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
            concat!(
                r#"{"a":{"properties":{"token":{"type":"string","description":"Your token.","#,
                r#""default":"«d§»1"}},"required":["token"]}}"#,
            ),
            concat!(
                r#"{"a":{"_meta":{"progressToken":"pZq7Zq7Zq7Zq7Zq7Zq7"},"#,
                r#""maxTokens":100,"auth":true,"token":""}}"#,
            ),
            r#"{"method":"image","a":{"password":"«image»2","type":"image","text":"an «image»2"}}"#,
            "/home/kimberly",
        ],
    );
}

#[test]
fn a_random_string_goes_whatever_stands_before_it() {
    assert_redacts(
        secrets(),
        &[
            r#"{"a":{"x":"«§»1","«k§»2":1,"text":"a\\n«§»1 %20«§»1 /v1/«§»1/b.js \u001b[1m«§»1"}}"#,
            r#"{"a":{"stripe_key":"«550e8400-e29b-41d4-a716-446655440000»3"}}"#,
        ],
    );
}

#[test]
fn ids_digests_and_images_stay() {
    let commit = "0f".repeat(20);
    let digest = "0f".repeat(32);
    assert_redacts(
        secrets(),
        &[
            r#"{"jsonrpc":"2.0","id":"a§","params":{"name":"b§","cursor":"c§","_meta":{"x":"toolu_§"}}}"#,
            "request a§ failed, trace id: d§",
            &format!("HEAD is at {commit}, image tides@sha256:{digest}"),
            &format!("{digest}  tides.tar"),
            r#"{"a":[{"data":"§§","type":"image"},{"text":"![](data:image/png;base64,§/abc/§)"}]}"#,
            r#"{"a":{"data":"«e§»1","type":"text"}}"#,
        ],
    );
}

#[test]
fn a_name_may_stand_beside_its_value() {
    assert_redacts(
        secrets(),
        &[
            r#"{"a":{"text":"«ebb tide»1","element":"Password field","b":{"element":"User","text":"kim"}}}"#,
            r#"{"a":"Result:\n[{\"value\":\"«flood»2\",\"name\":\"DB_PASSWORD\"}]"}"#,
            r#"{"a":{"columns":["id","password"],"rows":[[1,"«neap»3"],[2,"«spring»4"]]}}"#,
            r#"{"a":{"columns":[{"name":"password"},{"name":"user"}],"rows":[["«slack»5","kim"]]}}"#,
            r#"{"a":[["user","password"],["kim","«swell»6"]]}"#,
            r#"{"a":{"args":["-u","kim:«surge»7"],"tokens":["«hunter22»8","quick"]}}"#,
        ],
    );
}

#[test]
fn a_common_word_under_an_unsure_name_stays() {
    assert_redacts(secrets(), &[r#"{"a":{"pass":4812,"token":"USDC","key":"TIDE-1234","secrets":3}}"#]);
}

#[test]
fn a_default_password_goes_only_where_it_is_one() {
    assert_redacts(secrets(), &["postgres://postgres:«postgres»1@db, image postgres:17"]);
}

#[test]
fn what_may_be_a_name_in_code_goes_only_where_it_was_found() {
    assert_redacts(secrets(), &["API_KEY=«marker»1", "a marker", "PASSWORD=«marker»1", "a «marker»1"]);
}

#[test]
fn all_of_a_secrets_object_goes_unless_it_is_a_package() {
    let uuid = "550e8400-e29b-41d4-a716-446655440000";
    assert_redacts(
        secrets(),
        &[
            &format!(r#"{{"a":{{"token":{{"id":"«{uuid}»1"}},"auth":"«Splunk ebb7tide»2"}}}}"#),
            r#"{"a":[["X-Api-Key","«dev-api-key»3"]]}"#,
            r#"{"a":{"cookie":{"version":"0.7.1","license":"MIT","integrity":"sha512-z/§/abc/§=="}}}"#,
            r#"{"a":{"mimeType":"application/pdf","data":"https://tides.test/«k§»4"}}"#,
        ],
    );
}

#[test]
fn a_resource_in_base64_is_searched_or_else_removed() {
    let mut redactor = Redactor::new(secrets());
    let resource = |content: &[u8]| format!(r#"{{"a":{{"blob":"{}"}}}}"#, BASE64_STANDARD.encode(content));
    let redacted = redact_line(&mut redactor, &resource(b"USER=kim\nPASSWORD=letmein\n"));
    assert_eq!(redacted, resource(b"USER=kim\nPASSWORD=[redacted-1]\n"));
    let harmless = resource(b"High water is at noon.");
    assert_eq!(redact_line(&mut redactor, &harmless), harmless);
    assert_eq!(redact_line(&mut redactor, &resource(b"\xff\x00")), r#"{"a":{"blob":"[redacted-2]"}}"#);
}

#[test]
fn the_user_can_keep_a_value() {
    let rules = Rules { kept: vec![r"cus_\w+|ebb7".parse().unwrap()], ..secrets() };
    assert_redacts(rules, &[r#"{"a":{"x":"cus_§ «k§»1","password":"ebb7","secret":"«ebb7x»2"}}"#]);
}

#[test]
fn a_private_key_goes_line_by_line() {
    let begin = ["«-----BEGIN PRIV", "ATE KEY-----»1\n"].concat();
    assert_redacts(secrets(), &[&begin, "«§+/»2\n", "«-----END PRIVATE KEY-----»3\n", "ready\n"]);
}

/// ASCII as UTF-16LE.
fn wide(text: &str) -> String {
    text.chars().flat_map(|letter| [letter, '\0']).collect()
}

#[test]
fn numbers_homes_and_wide_text() {
    let mut redactor = Redactor::new(secrets());
    assert_eq!(
        redact_line(&mut redactor, r#"{"a":{"t":"{\"pwd\":4711}","p":"\/home\/kim/x"}}"#),
        r#"{"a":{"t":"{\"pwd\":\"[redacted-1]\"}","p":"~/x"}}"#
    );
    assert!(!redact_line(&mut Redactor::new(secrets()), r#"{"a":["mysql",-pabcdef"#).contains("abcdef"));
    assert_eq!(redact_line(&mut redactor, &wide("TOKEN=abc123 ok")), wide("TOKEN=[redacted-2] ok"));
}

#[test]
fn the_users_keys_values_and_paths() {
    let rules = Rules {
        keys: vec!["home_port".into()],
        values: vec![r"\d{4}-\d{4}".parse().unwrap()],
        paths: vec!["$.arguments.crew[1]".parse().unwrap()],
        ..Rules::default()
    };
    let message = concat!(
        r#"{"params":{"arguments":{"homePort":"«Gullhaven»1","card":"no. «1234-5678»2","#,
        r#""crew":["Ann",{"n":"«Bo»3"}],"token":"x"}}}"#,
    );
    assert_redacts(rules, &[message, "HOME-PORT: «east»4"]);
}

#[test]
fn the_users_patterns_reach_every_key_and_value_but_the_protocols_own() {
    assert_redacts(
        Rules { values: vec![r"ACME\d|text|4711|params".parse().unwrap()], ..Rules::default() },
        &[
            concat!(
                r#"{"jsonrpc":"2.0","params":{"arguments":"#,
                r#"{"type":"«ACME1»1","«ACME2»2":1,"b":{"role":"«text»3"}}}}"#,
            ),
            r#"{"jsonrpc":"2.0","result":{"content":[{"type":"text","text":"{\"status\":\"«ACME1»1\"}"}]}}"#,
            r#"{"level":"«ACME2»2","«ACME1»1":0}"#,
            r#"{"jsonrpc":"2.0","params":{"_meta":{"workspaces":{"/srv/«ACME1»1":{"«ACME2»2":1}}}}}"#,
        ],
    );
}

#[test]
fn a_header_waits_for_the_argument_that_it_mirrors() {
    let mut redactor = Redactor::new(Rules { keys: vec!["city".into()], ..Rules::default() });
    let mut head = RequestHead::default();
    head.exchange = 1;
    head.headers = vec![("mcp-param-place".into(), "=?base64?WsO8cmljaA==?=".into())];
    let stream = Stream { channel: Channel::ClientToServer, exchange: 1 };
    let body = Payload::new(stream, r#"{"params":{"city":"Zürich"}}"#.as_bytes());

    let mut written = Vec::new();
    let mut write = |record: &Record<'_>| written.push(record.clone().into_owned().body);
    redactor.pass(Record::unnumbered(0, Body::RequestHead(head.into())), &mut write);
    redactor.pass(Record::frame(0, Body::Payload(body)), &mut write);

    let [Body::RequestHead(head), Body::Payload(_)] = &written[..] else {
        panic!("expected a head and then its body: {written:?}");
    };
    let (_, value) = &head.headers[0];
    assert_eq!(value, "[redacted-1]");
}

#[test]
fn structure_alone_keeps_what_steers_the_protocol() {
    let mut redactor = Redactor::new(Rules { structure_only: true, ..Rules::default() });
    let mut structure_of = |line: &str| redact_line(&mut redactor, line).replace("[redacted]", "…");

    let request = concat!(
        r#"{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"t","#,
        r#""arguments":{"name":"Ann","type":[3,true]},"_meta":{"progressToken":7,"user":"u"}}}"#,
    );
    let expected = concat!(
        r#"{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"t","#,
        r#""arguments":{"name":"…","type":[0,false]},"_meta":{"progressToken":7,"user":"…"}}}"#,
    );
    assert_eq!(structure_of(request), expected);

    let batch =
        r#"[{"jsonrpc":"2.0","id":7,"result":{"isError":true,"content":[{"type":"text","text":"x"}]}}]"#;
    let expected =
        r#"[{"jsonrpc":"2.0","id":7,"result":{"isError":true,"content":[{"type":"text","text":"…"}]}}]"#;
    assert_eq!(structure_of(batch), expected);

    assert_eq!(structure_of("Ann logged in\r\n"), "…\r\n");
}

/// Pieces of a JSON string's inside that make the redactor edit next to escapes.
#[rustfmt::skip]
const STRING_PARTS: &[&str] = &[
    "token=", "§", "\\\"", "\\\\", "\\n", "\\u00e9", "\\ud83c", "é", "{", "}", "\\\"secret\\\":", "1234", " ",
    "/home/kim", "Bearer ",
];

proptest! {
    #![proptest_config(testing::seeded(2000))]

    #[test]
    fn json_stays_json(
        parts in prop::collection::vec(prop::sample::select(STRING_PARTS), 0..12),
        is_cut in any::<bool>(),
    ) {
        // The pattern matches half of a character, and parts of escapes.
        let rules = Rules { values: vec![r"(?-u)\xa9|d83|4.".parse().unwrap()], ..secrets() };
        let string = parts.concat();
        let ending = if is_cut { "" } else { "\"}}" };
        let line = format!(r#"{{"a":{{"{string}":"{string}{ending}"#);
        let edited = redact_line(&mut Redactor::new(rules), &line);
        prop_assert_eq!(Json::parse(&edited).is_ok(), !is_cut, "{}", edited);
    }
}
