//! Finds a private key of the kind that `keygen` makes.

use std::io::{self, Read};

/// Every Ed25519 key in PKCS#8 version 1 starts so in base64. Other kinds of keys do not.
const KEY_START: &[u8] = b"MC4CAQAwBQYDK2VwBCIEI";

/// What follows it: the key's 32 bytes.
const SECRET_CHARACTERS: usize = 43;

/// Keys get into small files: their own, a `.env`, a config. Large files are not worth a second reading.
const SEARCHED_BYTES: u64 = 1 << 20;

/// Whether a file holds such a key, alone or among other text, whatever the file is called.
pub(crate) fn holds_signing_key(file: impl Read) -> io::Result<bool> {
    let mut bytes = Vec::new();
    file.take(SEARCHED_BYTES).read_to_end(&mut bytes)?;
    // PowerShell saves text as UTF-16, and a key that is saved so still signs.
    if matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        bytes.retain(|byte| *byte != 0);
    }
    let is_base64 = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
    Ok(memchr::memmem::find_iter(&bytes, KEY_START).any(|start| {
        let rest = bytes[start + KEY_START.len()..].iter().take(SECRET_CHARACTERS + 1);
        rest.take_while(is_base64).count() == SECRET_CHARACTERS
    }))
}

#[cfg(test)]
mod tests {
    use mcp_probe_receipt::PrivateKey;

    use super::*;

    fn holds(bytes: impl AsRef<[u8]>) -> bool {
        holds_signing_key(bytes.as_ref()).unwrap()
    }

    #[test]
    fn a_key_is_found_in_every_form_that_signs() {
        for seed in [0, 7, 0xfb, 0xff] {
            let key = PrivateKey::from_seed(&[seed; 32]).unwrap();
            let pem = key.to_pem().unwrap();
            let utf16 = format!("\u{feff}{pem}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect::<Vec<_>>();
            assert!(holds(&pem) && holds(pem.replace('\n', "\r\n")) && holds(utf16));
            assert!(holds(format!("A=1\nKEY={pem:?}\n")));
            assert!(!holds(key.public().to_pem().unwrap()));
        }
    }

    #[test]
    fn other_keys_and_mere_mentions_are_left_alone() {
        let secret = "A".repeat(SECRET_CHARACTERS);
        for body in [
            format!("MC4CAQAwBQYDK2VuBCIEI{secret}"), // X25519
            format!("MIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQg{secret}"), // P-256
            "MC4CAQAwBQYDK2VwBCIEI...".to_owned(),
        ] {
            assert!(!holds(format!(
                "-----BEGIN PRIVATE KEY-----\n{body}\n-----END PRIVATE KEY-----\n"
            )));
        }
    }
}
