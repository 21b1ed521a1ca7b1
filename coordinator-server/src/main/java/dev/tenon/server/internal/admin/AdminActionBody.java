package dev.tenon.server.internal.admin;

import org.jspecify.annotations.Nullable;

/** The body of an operator's request. Each route reads the components that concern it. */
public record AdminActionBody(
        @Nullable String operator,
        @Nullable String note,
        @Nullable String action,
        @Nullable Integer revision,
        @Nullable String topic,
        @Nullable String address,
        @Nullable String resource) {}
