//! Each macro's expansion, as a reviewed snapshot. After a deliberate change, run these with `INSTA_UPDATE=always`.

use insta::assert_snapshot;
use proc_macro2::TokenStream;
use quote::quote;

use crate::mistakes::{self, Macro};
use crate::{component, message, state_store, topology};

const MANUAL: &str = include_str!("../../docs/macros.md");

/// Takes an item together with its attribute, and formats the result as `cargo expand` does.
fn expand(attribute: Macro, item: TokenStream) -> String {
    let mut item: syn::DeriveInput = syn::parse2(item).unwrap();
    let options = item.attrs.remove(0).meta.require_list().unwrap().tokens.clone();
    prettyplease::unparse(&syn::parse2(mistakes::expand(attribute, options, quote!(#item))).unwrap())
}

#[test]
fn generic_message() {
    let item = quote! {
        #[message(json)]
        #[derive(Clone)]
        #[serde(tag = "type")]
        enum Change<T> { Set { value: T }, Clear }
    };
    assert_snapshot!(expand(message::expand, item));
}

#[test]
fn unit_value_mapper() {
    let item = quote! {
        #[value_mapper(input = GitHubEvent, output = PrInfo)]
        struct ToPrInfo;
    };
    assert_snapshot!(expand(component::value_mapper, item));
}

#[test]
fn processor_as_the_manual_shows_it() {
    let shown = MANUAL.split_once("## What the macros generate").unwrap().1;
    let mut blocks = shown.split("```rust\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let expansion = expand(component::processor, blocks.next().unwrap().parse().unwrap());
    assert_snapshot!("processor", expansion);
    assert_eq!(blocks.next().unwrap(), expansion, "copy the snapshot to docs/macros.md");
}

#[test]
fn generic_processor_with_every_field() {
    let item = quote! {
        #[processor(input = (K, Vote), output = (K, Vote), keeps_key)]
        pub struct Screen<K> {
            #[store] tally: Tally,
            #[store(in_memory, changelog = false)] seen: KeyValueStore<K, ()>,
            #[param] limit: u32,
            #[output] alerts: Output<String, Alert>,
            #[setting(name = "service.url", default = "http://localhost")] url: String,
            #[metric] late: Counter,
            #[init(Client::connect(&url)?)] client: Client,
            pending: Vec<Vote>,
        }
    };
    assert_snapshot!(expand(component::processor, item));
}

#[test]
fn state_store_with_options() {
    let item = quote! {
        #[state_store(name = "pr-state", in_memory, ttl = secs(60), value = Json)]
        struct PrState(KeyValueStore<String, StateCounter>);
    };
    assert_snapshot!(expand(state_store::expand, item));
}

#[test]
fn topology_with_every_field() {
    let item = quote! {
        #[topology(application_id = "votes")]
        struct App {
            #[topic("votes")] votes: Input<String, Vote>,
            #[topic("{application.id}.tally", value = Json)] tally: Output<String, Option<Tally>>,
            #[setting(name = "vote.start")] start: Timestamp,
            #[metric] rejected: Counter,
            #[init(start + secs(60))] end: Timestamp,
        }
    };
    assert_snapshot!(expand(topology::expand, item));
}
