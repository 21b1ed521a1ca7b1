package dev.tenon.testkit;

import static dev.tenon.testkit.Relay.Direction.TO_CLIENT;
import static dev.tenon.testkit.Relay.Direction.TO_SERVER;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import org.junit.jupiter.api.Test;

class RelayTest {
    @Test
    void holdsDropsAndCuts() throws IOException {
        InetAddress loopback = InetAddress.getLoopbackAddress();
        try (ServerSocket listener = new ServerSocket(0, 1, loopback);
                Relay relay = Relay.to(listener.getLocalPort());
                Socket client = new Socket(loopback, relay.port());
                Socket server = listener.accept()) {
            relay.hold(TO_SERVER);
            client.getOutputStream().write(1);
            await().until(() -> relay.intercepted(TO_SERVER) == 1);
            assertThat(server.getInputStream().available()).isZero();
            relay.pass(TO_SERVER);
            assertThat(server.getInputStream().read()).isEqualTo(1);

            relay.drop(TO_CLIENT);
            server.getOutputStream().write(2);
            await().until(() -> relay.intercepted(TO_CLIENT) == 1);
            relay.pass(TO_CLIENT);
            server.getOutputStream().write(3);
            assertThat(client.getInputStream().read()).isEqualTo(3);

            relay.cut();
            assertThat(client.getInputStream().read()).isEqualTo(-1);
            assertThat(server.getInputStream().read()).isEqualTo(-1);
        }
    }
}
