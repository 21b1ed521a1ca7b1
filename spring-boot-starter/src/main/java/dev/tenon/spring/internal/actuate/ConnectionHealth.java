package dev.tenon.spring.internal.actuate;

import dev.tenon.client.Tenon;
import dev.tenon.client.TenonException;
import dev.tenon.client.internal.Client;
import java.util.Map;

/** Whether a transaction could begin now. It costs no round trip: heartbeats watch the connection. */
record ConnectionHealth(String status, Map<String, String> details) {
    static ConnectionHealth of(Tenon tenon) {
        try {
            return new ConnectionHealth(
                    "UP", Map.of("cluster", Long.toHexString(Client.of(tenon).clusterId())));
        } catch (TenonException e) {
            return new ConnectionHealth("DOWN", Map.of("error", String.valueOf(e.getMessage())));
        }
    }
}
