//! Java's `sasl.jaas.config`, in librdkafka's terms.

use std::str::Chars;

pub(super) const ADVICE: &str = "expected a PLAIN, SCRAM or OAUTHBEARER login, such as `org.apache.kafka.common.\
    security.plain.PlainLoginModule required username=\"...\" password=\"...\";`. For Kerberos, use `sasl.kerberos.*`. \
    For MSK IAM, remove it, set `sasl.mechanism=OAUTHBEARER` and implement `Topology::token_source`";

type Translated = Vec<(&'static str, String)>;

/// Translates `Module required name="value" ...;`. `None` if any of it has no counterpart.
pub(super) fn translate(jaas: &str) -> Option<Translated> {
    let (module, rest) = jaas.split_once(char::is_whitespace)?;
    let mut rest = rest.trim_start().trim_start_matches(char::is_alphabetic);
    let mut options = Vec::new();
    while !matches!(rest.trim(), "" | ";") {
        let (name, after) = rest.split_once('=')?;
        let (value, after) = option_value(after.trim_start())?;
        options.push((name.trim(), value));
        rest = after;
    }
    match module.rsplit('.').next()? {
        "PlainLoginModule" | "ScramLoginModule" => password_login(options),
        "OAuthBearerLoginModule" => token_login(options),
        _ => None,
    }
}

fn password_login(options: Vec<(&str, String)>) -> Option<Translated> {
    let (mut username, mut password) = (None, None);
    for (name, value) in options {
        match name {
            "username" => username = Some(value),
            "password" => password = Some(value),
            "serviceName" => {}
            _ => return None,
        }
    }
    Some(vec![("sasl.username", username?), ("sasl.password", password?)])
}

fn token_login(options: Vec<(&str, String)>) -> Option<Translated> {
    let (mut translated, mut extensions) = (Translated::new(), Vec::new());
    for (name, value) in options {
        match name {
            "clientId" => translated.push(("sasl.oauthbearer.client.id", value)),
            "clientSecret" => translated.push(("sasl.oauthbearer.client.secret", value)),
            "scope" => translated.push(("sasl.oauthbearer.scope", value)),
            "unsecuredLoginStringClaim_sub" => translated.extend([
                ("enable.sasl.oauthbearer.unsecure.jwt", "true".to_owned()),
                ("sasl.oauthbearer.config", format!("principal={value}")),
            ]),
            _ => {
                // librdkafka splits the list at commas, and takes a backslash for an escape.
                let extension = format!("{}={value}", name.strip_prefix("extension_")?);
                extensions.push(extension.replace('\\', r"\\").replace(',', r"\,"));
            }
        }
    }
    translated.extend((!extensions.is_empty()).then(|| ("sasl.oauthbearer.extensions", extensions.join(","))));
    Some(translated)
}

/// A value, quoted or bare, and the text after it.
fn option_value(text: &str) -> Option<(String, &str)> {
    let Some(quote) = text.chars().next().filter(|first| matches!(first, '"' | '\'')) else {
        let (value, rest) = text.split_at(text.find([' ', '\t', '\n', ';']).unwrap_or(text.len()));
        return Some((value.to_owned(), rest));
    };
    let mut value = String::new();
    let mut letters = text[1..].chars();
    loop {
        match letters.next()? {
            '\\' => value.push(escaped(&mut letters)?),
            letter if letter == quote => return Some((value, letters.as_str())),
            letter => value.push(letter),
        }
    }
}

/// What follows a backslash, by the rules of the `StreamTokenizer` that Java reads a login with.
fn escaped(letters: &mut Chars) -> Option<char> {
    let rest = letters.as_str();
    let most_digits = if rest < "4" { 3 } else { 2 };
    let digits = rest.bytes().take(most_digits).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
    if let Ok(code) = u8::from_str_radix(&rest[..digits], 8) {
        *letters = rest[digits..].chars();
        return Some(code.into());
    }
    Some(match letters.next()? {
        'a' => '\x07',
        'b' => '\x08',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        letter => letter,
    })
}
