use std::collections::BTreeMap;
use std::net::IpAddr;

use uuid::Uuid;

use super::*;
use crate::codec::{Format, Java};

fn form<C: Codec<T>, T: DeserializeOwned>() -> Form {
    let form = Typing::of::<T>(Format::<T>::of::<C>().encoding).form();
    assert_eq!(serde_json::from_str::<Form>(&serde_json::to_string(&form).unwrap()).unwrap(), form);
    form
}

/// The verdict, which is empty only if `New` really does read the sample.
fn value<Old: Serialize + DeserializeOwned, New: Serialize + DeserializeOwned>(sample: Old) -> String {
    let (verdict, mut bytes) = (form::<Binary, New>().misreads(&form::<Binary, Old>(), Role::Value), Vec::new());
    Binary::encode(&sample, &mut bytes).unwrap();
    assert!(verdict.is_some() || <Binary as Codec<New>>::decode(&bytes).is_ok());
    verdict.unwrap_or_default()
}

fn key<Old: Serialize + DeserializeOwned, New: Serialize + DeserializeOwned>() -> String {
    form::<Ordered, New>().misreads(&form::<Ordered, Old>(), Role::Key).unwrap_or_default()
}

macro_rules! types {
    ($($item:item)*) => {$(#[derive(Serialize, Deserialize)] $item)*};
}

types! {
    struct Order { id: Uuid, from: IpAddr, total: i32 }
    struct Purchase { total: i64, id: Uuid, from: IpAddr }
    struct WithDefaults { id: Uuid, from: IpAddr, total: i32, note: Option<String>, #[serde(default)] tax: i32 }
    struct WithRequired { id: Uuid, from: IpAddr, total: i32, tax: i32 }
    struct Renamed { id: Uuid, from: IpAddr, #[serde(default)] amount: i32 }
    struct Aliased { id: Uuid, from: IpAddr, #[serde(alias = "total")] value: i32 }
    struct Unaliased { id: Uuid, from: IpAddr, value: i32 }
    struct Fewer { id: Uuid }
    #[serde(deny_unknown_fields)] struct Strict { id: Uuid }
    struct Flattened { #[serde(flatten)] order: Order }
    struct Name(String);
    struct Route { from: String, to: String }
    struct Trip { origin: String, destination: String }
    struct Reversed { to: String, from: String }
    enum State { Open, Closed { at: i64 } }
    enum Appended { Open, Closed { at: i64 }, Lost(String) }
    enum Inserted { Draft, Open, Closed { at: i64 } }
    enum Retyped { Open, Closed { at: String } }
    enum Tree<T> { Fork(Box<Tree<T>>, Box<Tree<T>>), Leaf(T) }
}

fn order() -> Order {
    Order { id: Uuid::nil(), from: [127, 0, 0, 1].into(), total: 7 }
}

#[test]
fn harmless_changes_of_a_value_pass() {
    let verdicts = [
        value::<_, Purchase>(order()),
        value::<_, WithDefaults>(order()),
        value::<_, Aliased>(order()),
        value::<_, Fewer>(order()),
        value::<_, Flattened>(order()),
        value::<_, Option<Order>>(order()),
        value::<_, serde_json::Value>(order()),
        value::<_, Name>(String::new()),
        value::<_, String>(Uuid::nil()),
        value::<_, i64>(u32::MAX),
        value::<_, Vec<i64>>([1, 2]),
        value::<_, Inserted>(State::Closed { at: 1 }),
        value::<_, Tree<i64>>(Tree::Leaf(1)),
    ];
    assert_eq!(verdicts, [""; 13]);
}

#[test]
fn a_value_that_would_be_lost_or_unreadable_is_named() {
    let aliased = Aliased { id: Uuid::nil(), from: order().from, value: 7 };
    let verdicts = [
        (value::<_, WithRequired>(order()), "`value.tax` is new, and needs `#[serde(default)]`"),
        (value::<_, Renamed>(order()), "`value.total` seems to be called `amount` now"),
        (value::<_, Unaliased>(aliased), "`value.value` has lost its alias `total`"),
        (value::<_, Strict>(order()), "`deny_unknown_fields`"),
        (value::<_, i32>(1_i64), "`value` was `i64`, and is now `i32`"),
        (value::<_, u64>(1_i32), "`value` was `i32`, and is now `u64`"),
        (value::<_, i32>(Some(1)), "was an `Option` of `i32`"),
        (value::<_, Uuid>(String::new()), "is now text of one form"),
        (value::<_, State>(Appended::Open), "lost its variant `Lost`"),
        (value::<_, Retyped>(State::Open), "`value.Closed.at` was `i64`, and is now text"),
        (value::<_, Tree<bool>>(Tree::Leaf(1)), "`value.Leaf` was `i32`"),
        (value::<BTreeMap<Uuid, Vec<Order>>, BTreeMap<Uuid, Vec<WithRequired>>>([].into()), "`value.tax` is new"),
    ];
    verdicts.iter().for_each(|(verdict, part)| assert!(verdict.contains(part), "{part} is not in {verdict:?}"));
}

#[test]
fn a_key_may_change_only_if_its_bytes_do_not() {
    let same =
        [key::<String, Name>(), key::<Route, Trip>(), key::<(String, String), Route>(), key::<State, Appended>()];
    assert_eq!(same, [""; 4]);
    assert_eq!(key::<(Uuid, i32), (Uuid, i64)>(), "`key.1` was `i32`, and is now `i64`");
    assert_eq!(key::<u64, i64>(), "`key` was `u64`, and is now `i64`");
    assert_eq!(key::<String, Option<String>>(), "`key` was text, and is now an `Option` of text");
    assert_eq!(key::<Route, Reversed>(), "`key.from` has moved, and is stored by its position");
    assert_eq!(key::<State, Inserted>(), "`key.Open` has moved, and is stored by its position");
    assert_eq!(key::<Order, WithDefaults>(), "`key` was a struct of 3, and is now a struct of 5");
    assert!(form::<Json, Reversed>().misreads(&form::<Json, Route>(), Role::Key).is_some());
}

#[test]
fn another_codec_is_always_a_change() {
    let verdict = form::<Java, f64>().misreads(&form::<Java, i64>(), Role::Value);
    assert_eq!(verdict.unwrap(), "the value's codec was `i64`, and is now `f64`");
    assert!(form::<Json, i64>().misreads(&form::<Binary, i64>(), Role::Value).is_some());
}

#[test]
fn a_type_that_panics_at_a_made_up_value_hides_only_what_follows_it() {
    #[derive(Serialize, Deserialize)]
    #[serde(from = "u8")]
    struct Even(u8);

    impl From<u8> for Even {
        fn from(number: u8) -> Self {
            assert_eq!(number % 2, 0);
            Self(number)
        }
    }
    let seen = vec![Schema::Bool, Schema::Unsigned(8), Schema::Unknown];
    assert_eq!(form::<Binary, (bool, Even, bool)>().schema, Schema::Tuple(seen));
}
