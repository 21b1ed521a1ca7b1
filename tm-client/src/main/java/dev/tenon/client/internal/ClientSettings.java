package dev.tenon.client.internal;

import dev.tenon.proto.internal.Address;
import java.time.Duration;
import java.util.List;

/** See {@code Tenon.Builder} for what each means. */
public record ClientSettings(
        List<Address> addresses,
        Duration reconnectWait,
        Duration rollbackWait,
        Duration joinWait,
        Duration readWait,
        Duration holdTime,
        ClientCredentials credentials) {}
