//! The codecs of stores and internal topics, against the types that users keep there.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::net::IpAddr;

use fastrand::Rng;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Binary, Codec, Java, Key, Ordered, partitioning_bytes};

fn bytes<C: Codec<T>, T>(value: &T) -> Vec<u8> {
    let mut out = Vec::new();
    C::encode(value, &mut out).unwrap();
    out
}

fn assert_round_trip<C: Codec<T>, T: PartialEq + Debug>(value: &T) {
    assert_eq!(&C::decode(&bytes::<C, T>(value)).unwrap(), value);
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
enum Tree {
    Unit,
    Text(String),
    Bytes(Vec<u8>),
    Id(Uuid),
    Letter(char, bool),
    Small { signed: i8, unsigned: u16 },
    Number(i64),
    Wide(i128, u128),
    Maybe(Option<Option<()>>),
    List(Vec<Tree>),
    Pair(Box<(Tree, Option<Tree>)>),
    Set(BTreeSet<i32>),
    Map(BTreeMap<String, u8>),
}

fn text(random: &mut Rng) -> String {
    let length = if random.u8(..) == 0 { 70_000 } else { random.usize(..4) * random.usize(..15) };
    (0..length).map(|_| ['\0', '\u{1}', '\u{2}', 'a', 'é', '\u{10ffff}'][random.usize(..6)]).collect()
}

fn tree(random: &mut Rng, depth: usize) -> Tree {
    match random.usize(..if depth == 0 { 9 } else { 13 }) {
        0 => Tree::Unit,
        1 => Tree::Text(text(random)),
        2 => Tree::Bytes((0..random.usize(..20)).map(|_| [0, 1, 2, 255][random.usize(..4)]).collect()),
        3 => Tree::Id(Uuid::from_u128(random.u128(..) >> random.u32(..128))),
        4 => Tree::Letter(random.char(..), random.bool()),
        5 => Tree::Small { signed: random.i8(..), unsigned: random.u16(..) },
        6 => Tree::Number(random.i64(..) >> random.u32(..64)),
        7 => Tree::Wide(random.i128(..) >> random.u32(..128), random.u128(..) >> random.u32(..128)),
        8 => Tree::Maybe([None, Some(None), Some(Some(()))][random.usize(..3)]),
        9 => Tree::List((0..random.usize(..3)).map(|_| tree(random, depth - 1)).collect()),
        10 => Tree::Pair(Box::new((tree(random, depth - 1), random.bool().then(|| tree(random, depth - 1))))),
        11 => Tree::Set((0..random.usize(..3)).map(|_| random.i32(-2..2)).collect()),
        _ => Tree::Map((0..random.usize(..3)).map(|_| (text(random), random.u8(..))).collect()),
    }
}

fn trees(count: usize) -> Vec<Tree> {
    let mut random = Rng::with_seed(1);
    (0..count).map(|_| tree(&mut random, 3)).collect()
}

#[test]
fn both_codecs_give_back_floats() {
    for number in [f64::NEG_INFINITY, -1.5, 0.0, f64::MIN_POSITIVE, f64::INFINITY] {
        assert_round_trip::<Ordered, _>(&(number, number as f32));
        assert_round_trip::<Binary, _>(&(number, number as f32));
    }
}

#[test]
fn ordered_bytes_sort_as_their_keys() {
    let mut trees = trees(3000);
    trees.sort();
    for pair in trees.windows(2) {
        assert_eq!(bytes::<Ordered, _>(&pair[0]).cmp(&bytes::<Ordered, _>(&pair[1])), pair[0].cmp(&pair[1]));
    }
}

#[test]
fn fuzz_values_come_back_and_short_or_long_bytes_are_errors() {
    fn check<C: Codec<Tree>>(tree: &Tree, random: &mut Rng) {
        assert_round_trip::<C, _>(tree);
        let bytes = bytes::<C, _>(tree);
        assert!(C::decode(&bytes[..random.usize(..bytes.len())]).is_err());
        assert!(C::decode(&[&bytes[..], &[0]].concat()).is_err());
    }
    streams_fuzz::cases(|random| {
        let tree = tree(random, 3);
        check::<Ordered>(&tree, random);
        check::<Binary>(&tree, random);
    });
}

#[test]
fn fuzz_whatever_can_be_read_can_be_written_and_read_again() {
    fn check<C: Codec<Tree> + Codec<T>, T: PartialEq + Debug>() {
        let valid = trees(200).into_iter().map(|tree| bytes::<C, _>(&tree)).filter(|bytes| bytes.len() < 1000);
        streams_fuzz::bytes(&Vec::from_iter(valid), |input| {
            <C as Codec<T>>::decode(input).iter().for_each(assert_round_trip::<C, T>);
        });
    }
    check::<Ordered, Tree>();
    check::<Binary, Tree>();
    check::<Binary, serde_json::Value>();
}

#[test]
fn a_value_too_deep_to_read_is_not_written() {
    fn check<C: Codec<Tree>>(wrap: fn(Tree) -> Tree) {
        let mut tree = Tree::Small { signed: 0, unsigned: 0 };
        for _ in 0..64 {
            if C::encode(&tree, &mut Vec::new()).is_ok() {
                assert_round_trip::<C, _>(&tree);
            }
            tree = wrap(tree);
        }
        assert_eq!(C::encode(&tree, &mut Vec::new()).unwrap_err().to_string(), "it is nested more than 128 deep");
    }
    for wrap in [|tree| Tree::List(vec![Tree::Unit, tree]), |tree| Tree::Pair(Box::new((Tree::Unit, Some(tree))))] {
        check::<Ordered>(wrap);
        check::<Binary>(wrap);
    }
    assert_round_trip::<Ordered, _>(&trees(500));
    let endless = <Binary as Codec<serde_json::Value>>::decode(&[0x91; 100_000]).unwrap_err();
    assert!(endless.to_string().contains("nested more than 128"));
    assert!(<Ordered as Codec<Tree>>::decode(&[9, 1].repeat(100_000)).is_err());
}

#[test]
fn binary_is_plain_messagepack_where_that_loses_nothing() {
    let value = (trees(300).into_iter().filter(|tree| matches!(tree, Tree::Number(_) | Tree::Text(_) | Tree::Map(_))))
        .map(|tree| (tree, Tree::Small { signed: -33, unsigned: 256 }, Some(1.5), None::<bool>))
        .collect::<Vec<_>>();
    assert_eq!(bytes::<Binary, _>(&value), rmp_serde::to_vec_named(&value).unwrap());
}

#[test]
fn binary_takes_every_serde_representation_and_new_default_fields() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "kind")]
    enum Tagged {
        Visit { from: IpAddr, id: Uuid, maybe: Option<Option<u8>> },
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Old {
        #[serde(flatten)]
        rest: BTreeMap<String, serde_json::Value>,
        tagged: Tagged,
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct New {
        tagged: Tagged,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        added: Vec<u8>,
    }
    let tagged = || Tagged::Visit { from: [10, 0, 0, 1].into(), id: Uuid::max(), maybe: Some(None) };
    let rest = (0..20).map(|field| (field.to_string(), serde_json::json!([field, null]))).collect();
    let (old, new) = (Old { rest, tagged: tagged() }, New { tagged: tagged(), added: Vec::new() });
    assert_round_trip::<Binary, _>(&old);
    assert_round_trip::<Binary, _>(&new);
    assert_eq!(<Binary as Codec<New>>::decode(&bytes::<Binary, _>(&old)).unwrap(), new);
}

#[test]
fn a_key_that_skips_a_field_is_refused() {
    #[derive(Serialize, Deserialize)]
    struct Skipping {
        #[serde(skip_serializing_if = "Option::is_none")]
        region: Option<u8>,
    }
    let error = Ordered::encode(&Skipping { region: None }, &mut Vec::new()).unwrap_err();
    assert_eq!(error.to_string(), "a key cannot use `skip_serializing_if`, as `region` does");
}

#[test]
fn primitive_keys_partition_by_javas_bytes_and_others_by_ordered_bytes() {
    #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
    struct Wrapper<T>(T);

    fn partitioning(key: &impl Key) -> Vec<u8> {
        let mut out = vec![7];
        partitioning_bytes(key, &mut out).unwrap();
        out
    }
    fn primitive<K: Key>(key: K)
    where
        Java: Codec<K>,
    {
        assert_eq!(partitioning(&key), bytes::<Java, _>(&key));
        assert_eq!(partitioning(&Some(Wrapper(key.clone()))), bytes::<Java, _>(&key));
    }
    fn composite(key: impl Key) {
        assert_eq!(partitioning(&key), bytes::<Ordered, _>(&key));
    }
    primitive("wörd".to_owned());
    primitive(-5_i64);
    primitive(7_i32);
    primitive(true);
    primitive(vec![0_u8, 1, 255]);
    primitive(Uuid::from_u128(77));
    composite(("a".to_owned(), 1));
    composite(vec![1_u16, 2]);
    composite(None::<String>);
}
