use super::*;
use crate::redact::{command, random};
use crate::testing;
use proptest::prelude::*;

#[test]
fn secrets_are_found_by_shape_and_by_context() {
    let random = "Zq7".repeat(12);
    // In two parts, so that no secret scanner takes this file for a key.
    let key = ["-----BEGIN RSA PRIV", "ATE KEY-----\n§\n-----END RSA PRIVATE KEY-----\nnext"].concat();
    let cases = [
        ("key ghp_§.", "key [redacted]."),
        ("\x1b[1msk-ant-§\x1b[0m", "\x1b[1m[redacted]\x1b[0m"),
        ("eyJ§.eyJ§.§", "[redacted]"),
        ("Authorization: Bearer §", "Authorization: Bearer [redacted]"),
        ("sent bearer § again", "sent bearer [redacted] again"),
        ("postgres://app:§@db/main", "postgres://app:[redacted]@db/main"),
        ("https://host/mcp?a=1&key=§&b=2", "https://host/mcp?a=1&key=[redacted]&b=2"),
        ("export DB_PASSWORD='§ §'", "export DB_PASSWORD='[redacted]'"),
        (r#"{\"apiKey\": \"§\"}"#, r#"{\"apiKey\": \"[redacted]\"}"#),
        ("run --api-key § --verbose", "run --api-key [redacted] --verbose"),
        (key.as_str(), "[redacted]\nnext"),
    ];
    for (given, expected) in cases {
        assert_eq!(withhold(&given.replace('§', &random)), expected);
        assert_eq!(withhold(expected), expected, "a second pass changes nothing");
    }
}

#[test]
fn a_name_gives_its_value_away_however_the_two_are_written() {
    for case in [
        "{ password: \x1b[32m'§'\x1b[39m }",
        "\x1b[32mapi_key\x1b[0m=\x1b[33m§\x1b[0m",
        "Using API key: § now",
        "using token §.",
        "ENV API_KEY §\nRUN make",
        "machine tides login kim password §",
        "\"token\":\n  \"§\",",
        "db:\n  password: |-\n    §\n  user: kim",
        "const apiKey: string = \"§\";",
        "os.environ[\"API_KEY\"] = \"§\"",
        ":password => '§'",
        "token := \"§\"",
        "<password>§</password>",
        "?next=https%3A%2F%2Fx%2F%3Faccess_token%3D§%26page%3D2",
        "curl -s -u 'kim:§' https://tides.test",
        "https://hooks.slack.com/services/§",
    ] {
        assert_eq!(withhold(&case.replace('§', &"Zq7".repeat(8))), case.replace('§', "[redacted]"));
    }
}

#[test]
fn a_weak_password_is_found_by_the_name_beside_it() {
    for case in [
        "API_KEY_PROD=§\n",
        "INFO:root:password: §",
        "const password = process.env.DB_PASSWORD || '§';",
        "os.getenv('JWT_SECRET') or '§'",
        "password_confirmation: §",
        "- name: DB_PASSWORD\n  value: §\n- name: DB_USER\n  value: kim",
        r#"<add key="SmtpPassword" value="§"/><add key="Host" value="tides"/>"#,
        "<property>\n <name>db.password</name>\n <value>§</value>\n</property>",
        r#"<property name="password">§</property>"#,
        "api_keys:\n  - §\n  - '§'\nhosts:\n  - tides",
        "passwords: [§, §]",
        "CREATE ROLE kim WITH LOGIN PASSWORD '§';",
        "CREATE USER 'kim'@'%' IDENTIFIED WITH mysql_native_password BY '§';",
        "INSERT INTO users (id, password, name) VALUES (1, '§', 'kim'), (f(2, 3), '§', 'lee');",
        "define('DB_PASSWORD', '§');",
        "requirepass §\nport 6379",
        "machine tides login kim password §",
        "user.setPassword(\"§\");",
        "- **Password:** §\n- **User:** kim",
        "**API key**: `§`",
        "Password for kim: §",
        "Config(user='kim', password=SecretStr('§'))",
        "{User:kim Password:§}",
        "map[Authorization:[Bearer §] Host:[tides]]",
        "Config { password: Some(\"§\"), user: \"kim\" }",
        "Server=db;Password=§;Database=tides",
        "user=kim&password=§&next=1",
        "user,password,role\nkim,§,admin\nlee,\"§\",guest",
        "| user | password |\n|---|---|\n| kim | § |",
        " id | password \n----+----------\n  1 | §\n(1 row)",
        "| Setting | Value | Note |\n| DB_PASSWORD | § | new |\n| DB_USER | kim | old |",
        "await page.getByRole('textbox', { name: 'Password' }).fill('§');",
        "- textbox \"Password\" [ref=e7]: §",
        "document.querySelector('#password').value = '§'",
        "Authorization: ApiKey §",
        "aws configure set aws_secret_access_key §",
        "mysql -u root -p§ tides",
        "echo '§' | sudo -S reboot",
        "get(url, auth=('kim', '§'))",
        "variable \"db_password\" {\n  type = string\n  default = \"§\"\n}",
        "user%5Bpassword%5D=§&next=1",
        "['server', '--password', '§']",
        "args:\n  - --password\n  - §",
        "kim:§@tcp(db:3306)/tides",
        "USER=kim\\nPASSWORD=§\\nHOST=db",
    ] {
        for password in ["letmein", "Summer2024!"] {
            assert_eq!(withhold(&case.replace('§', password)), case.replace('§', "[redacted]"));
        }
    }
}

#[test]
fn all_of_a_password_goes_whatever_is_in_it() {
    for case in
        ["PASSWORD=§\nUSER=kim", "password: §\nuser: kim", "password = \"§\";", "postgres://kim:§@db/tides"]
    {
        for password in
            ["Eb<b7", "Eb7(b", "[Ebb]7", r"Eb\b7", "low tide harbor", "low (tide7", "Eb/b#7", "E@b?b7"]
        {
            assert_eq!(withhold(&case.replace('§', password)), case.replace('§', "[redacted]"), "{password}");
        }
    }
}

#[test]
fn a_secret_is_not_taken_for_a_port_a_count_or_a_constant() {
    for (case, secret) in [
        ("https://kim:§@tides.test/", "8!ebb33"),
        ("TOKEN=§", "613281074042"),
        ("?key=§", "BGBJSDHJGMHC"),
        ("?password=§&page=2", "ebb?x9z"),
        ("{'db_pass': '§'}", "low tide"),
        ("db_pass=§", "4812"),
        ("args=--token §", "tide33ebb"),
        ("Cookie: §", "tide33ebb"),
        ("Cookie: §", "a=1; b='ebb'"),
        ("password=§", "user.tide33ebb"),
    ] {
        assert_eq!(withhold(&case.replace('§', secret)), case.replace('§', "[redacted]"));
    }
}

#[test]
fn a_limit_on_a_search_splits_no_character() {
    let withheld = withhold(&format!("password: abc {}", "請".repeat(70)));
    assert!(withheld.starts_with("password: [redacted]"), "{withheld}");
    assert_eq!(withhold("<password><![CDATA[éé</password>"), "<password><![CDATA[[redacted]</password>");
}

#[test]
fn a_providers_key_is_found_behind_a_dash_or_an_escape() {
    let key = "ghp_".to_owned() + &"Zq7".repeat(8);
    for case in ["-§", "old-§", "key\\n§", "Bearer%20§"] {
        assert_eq!(withhold(&case.replace('§', &key)), case.replace('§', "[redacted]"));
    }
}

#[test]
fn prose_and_code_stay() {
    for text in [
        "Unexpected token: brace",
        "Unexpected token: IDENTIFIER",
        "--- PASS: TestTides2 (0.00s)",
        "self.token = next_lexeme",
        "const apiKey = process.env.API_KEY;",
        "password = getpass(\"Password: \")",
        "connect(user=user, password=password)",
        "password: Optional[str] = None",
        "password: The password of the account.",
        "password: must be at least 8 characters",
        "getSecret(\"tides\")",
        "https://tides.test/browse?key=TIDE-1234",
        "usage: login --password PASSWORD, or use --password to set one",
        "| column | type |\n| password | varchar(255) |",
        "mkdir -p build2024 && ssh -p 2222 tides",
        "PWD=/srv/tides",
        "password managers",
        "/etc/passwd: ASCII text",
        "refresh_token: refreshToken",
        "headers[\"Authorization\"] = f\"Basic {encoded}\"",
        "invalid password: too short",
        "arn:aws:secretsmanager:eu-west-1:1:secret:tides",
        "password_last_used: 2026-07-28T10:00:00Z",
        "password: string",
        "password: |",
        "\"token\":\n\"next\": 1",
        "usage: login <token> [host]",
        "the token 2026-07-28T10 expired; credentials config/prod2.json",
        "docker run -u 1000:1000 tides",
        "sort key: alphabetical-2",
        "let token = lexer.next(input);",
        "if token == other",
        "API_KEY=${API_KEY}",
        "Bearer realm=\"mcp\"",
        "a Bearer token is required",
        "progressToken=abc123456 max_tokens=100",
        "https://user@host:8080/a:b@c",
        "npm_config_update_notifier_interval_in_days",
    ] {
        assert_eq!(withhold(text), text);
    }
}

/// What the scanners react to, to be put together in any order.
#[rustfmt::skip]
const PARTS: &[&str] = &[
    "password", "token", "key", "value", "cookie", "Authorization", "Bearer", "BY", "VALUES", "set", "echo",
    "sudo -S", "mysql", "-p", "-u", "--password", "- ", "://", "@tcp(", "@", ":", "=", " ", "  ", "\n", "\r",
    "\t", "\"", "'", "`", "\\", "\\n", "%3D", "%", "(", ")", "[", "]", "{", "}", "<", ">", "</", "<![CDATA[",
    "|", "│", ",", ";", "?", "&", "*", "/", ".", "é", "\x1b[", "7", "Zq7Zq7Zq7Zq7Zq7Zq7", "for ", "[ref", "b",
];

proptest! {
    #![proptest_config(testing::seeded(5000))]

    #[test]
    fn what_is_found_is_in_order_and_splits_no_character(
        parts in prop::collection::vec(prop::sample::select(PARTS), 0..14),
    ) {
        let text = parts.concat();
        let secrets = find(text.as_bytes(), &Rules { secrets: true, ..Rules::default() });
        let named: Vec<_> = secrets.into_iter().map(|secret| secret.range).collect();
        for ranges in [named, random::find(text.as_bytes())] {
            prop_assert!(ranges.iter().all(|range| !range.is_empty() && text.get(range.clone()).is_some()));
            prop_assert!(ranges.is_sorted_by(|first, second| first.end <= second.start));
        }
        let script = ["sh".to_owned(), "-c".to_owned(), text];
        prop_assert_eq!(command::withhold(&script).len(), script.len());
    }
}
