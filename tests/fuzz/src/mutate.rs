//! The ways in which an input is damaged.

use fastrand::Rng;

/// What lengths, markers and text most often trip over.
const PIECES: &[&[u8]] = &[
    b"\0",
    b"\x01",
    b"\x7f",
    b"\x80",
    b"\xff",
    b"\x7f\xff\xff\xff",
    b"\x80\0\0\0\0\0\0\0",
    b"\xff\xff\xff\xff\xff\xff\xff\xff",
    b"\xef\xbb\xbf",
    "é".as_bytes(),
    "\u{2003}".as_bytes(),
    b"\\ud800",
    b"null",
    b"\r\n",
];
const SIGNS: &[u8] = b"\"'\\{}[],:;=-. \n";
const NUMBERS: &[&str] = &[
    "0",
    "1",
    "-1",
    "1000",
    "2147483647",
    "-2147483648",
    "4294967295",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615",
    "1e999",
];
/// Enough to overflow the stack of a parser that recurses without a limit.
const MOST_REPEATS: usize = 20_000;

/// One of `valid` with a few changes, or now and then arbitrary bytes.
pub fn any(valid: &[&[u8]], random: &mut Rng) -> Vec<u8> {
    if random.u8(..10) == 0 {
        return (0..random.usize(..40)).map(|_| random.u8(..)).collect();
    }
    let mut input = pick(valid, random).to_vec();
    for _ in 0..pick(&[1, 1, 1, 2, 2, 3, 6], random) {
        change(&mut input, pick(valid, random), random);
    }
    input
}

fn change(input: &mut Vec<u8>, other: &[u8], random: &mut Rng) {
    let start = random.usize(..=input.len());
    let after = |length: usize| start..input.len().min(start + length);
    let (place, replacement) = match random.u8(..40) {
        0..5 => (after(1), input[after(1)].iter().map(|byte| byte ^ 1 << random.u8(..8)).collect()),
        5..10 => (after(random.usize(..2)), vec![random.u8(..)]),
        10..14 => (after(random.usize(..2)), vec![pick(SIGNS, random)]),
        14..19 => {
            let piece = pick(PIECES, random);
            (after(pick(&[0, piece.len()], random)), piece.to_vec())
        }
        19..22 => (after(random.usize(1..16)), Vec::new()),
        22..24 => (start..input.len(), Vec::new()),
        24..28 => {
            let from = random.usize(..=other.len());
            (after(random.usize(..16)), other[from..random.usize(from..=other.len())].to_vec())
        }
        28 => (after(0), input[after(random.usize(1..8))].repeat(pick(&[2, 2, 70, 300, MOST_REPEATS], random))),
        // Text stays well-formed, so this reaches the code behind its parser.
        _ => {
            let Some(first) = (start..input.len()).chain(0..start).find(|&at| input[at].is_ascii_digit()) else {
                return input.insert(start, random.u8(..));
            };
            let before = input[..first].iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
            let digits = input[first..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            (first - before..first + digits, pick(NUMBERS, random).into())
        }
    };
    input.splice(place, replacement);
}

fn pick<T: Copy>(choices: &[T], random: &mut Rng) -> T {
    choices[random.usize(..choices.len())]
}
