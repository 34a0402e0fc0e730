//! A component's types, and the `Component` impl that adds it to a topology.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};

use super::{Component, Processor, RecordType, ValueMapper};
use crate::bounds::Bounds;
use crate::field::Source;
use crate::paths::Paths;

pub(super) fn processor(Component { item, fields, kind, .. }: &Component<Processor>, paths: &Paths) -> TokenStream {
    let Paths { root, private } = paths;
    let RecordType { key: key_in, value: value_in } = &kind.input;
    let RecordType { key: key_out, value: value_out } = &kind.output;
    let this = this(&item.ident);

    let mut bounds = Bounds::of(&item.generics);
    kind.timer.iter().for_each(|timer| bounds.require(timer, quote!(#private::Timer)));
    let timer = kind.timer.as_ref().map_or_else(|| quote!(#root::NoTimer), |timer| quote!(#timer));
    let watermark = if kind.watermark { quote!(#root::Timestamp) } else { quote!(#root::NoWatermark) };
    let types = bounds.trait_impl(quote!(#root::Types), &item.ident);
    let behaviour = if kind.calls.is_some() { quote!(AsyncProcessor) } else { quote!(Processor) };
    bounds.require(
        quote!(Self),
        quote!(#root::#behaviour<KeyIn = #key_in, ValueIn = #value_in, KeyOut = #key_out, ValueOut = #value_out>),
    );
    let has_state = kind.timer.is_some() || fields.iter().any(|field| matches!(field.source, Source::Store(_)));
    let by_key = has_state.then(|| {
        bounds.require(key_in, quote!(#root::codec::Key));
        bounds.require(value_in, quote!(#root::codec::Data));
        quote!(let input = #private::by_key::<#key_in, #value_in>(input, name);)
    });
    let limits = kind.calls.as_ref().map(|calls| calls.limits(paths));
    let attach = if limits.is_some() {
        bounds.require(key_in, quote!(#root::codec::Key));
        bounds.require(key_out, quote!(#private::SameKey<#key_in>));
        quote!(#private::async_processor::<#this, #key_in, #key_out>)
    } else if kind.keeps_key {
        bounds.require(key_out, quote!(#private::KeptKey<#key_in>));
        quote!(#private::key_keeping_processor::<#this, #key_out>)
    } else {
        quote!(#private::processor::<#this>)
    };
    let limits = limits.iter();
    let component = bounds.trait_impl(quote!(#root::Component<#key_in, #value_in>), &item.ident);
    let members = members(
        quote!(#key_in, #value_in),
        quote!(#key_out, #value_out),
        quote!(#by_key #attach(input, name, supplier #(, #limits)*)),
        paths,
    );
    quote! {
        #types {
            type KeyIn = #key_in;
            type ValueIn = #value_in;
            type KeyOut = #key_out;
            type ValueOut = #value_out;
            type Timer = #timer;
            type Watermark = #watermark;
        }

        #component { #members }
    }
}

pub(super) fn value_mapper(Component { item, kind, .. }: &Component<ValueMapper>, paths: &Paths) -> TokenStream {
    let (Paths { root, private }, ValueMapper { input, output }) = (paths, kind);
    let (this, key) = (this(&item.ident), format_ident!("__Key"));

    let mut bounds = Bounds::of(&item.generics);
    let types = bounds.trait_impl(quote!(#root::ValueTypes), &item.ident);
    bounds.require(quote!(Self), quote!(#root::ValueMapper<In = #input, Out = #output>));
    let component = bounds.trait_impl_over(Some(&key), quote!(#root::Component<#key, #input>), &item.ident);
    let members = members(
        quote!(#key, #input),
        quote!(#key, #output),
        quote!(#private::mapper::<#key, #this>(input, name, supplier)),
        paths,
    );
    quote! {
        #types {
            type In = #input;
            type Out = #output;
        }

        #component { #members }
    }
}

/// `Self`, placed so that a missing `impl` is reported at the struct's name.
pub(super) fn this(name: &syn::Ident) -> TokenStream {
    quote_spanned!(name.span()=> Self)
}

fn members(input: TokenStream, output: TokenStream, body: TokenStream, Paths { root, .. }: &Paths) -> TokenStream {
    quote! {
        type Output = #root::Stream<#output>;

        fn wire(input: #root::Stream<#input>, name: &str, supplier: #root::Supplier<Self>) -> Self::Output {
            #body
        }
    }
}
