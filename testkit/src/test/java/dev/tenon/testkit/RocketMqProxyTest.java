package dev.tenon.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.testkit.rocketmq.RocketMqProxy;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.attribute.TopicMessageType;
import org.apache.rocketmq.common.message.Message;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@Tag("slow")
class RocketMqProxyTest {
    private final RocketMqProxy proxy = RocketMqProxy.shared();

    @Test
    @EnabledOnOs(OS.LINUX)
    void listensOnLoopbackOnly() throws IOException {
        for (String address : List.of(proxy.grpcAddress(), proxy.remotingAddress())) {
            String port = ":%04X".formatted(Integer.parseInt(address.substring(address.indexOf(':') + 1)));
            assertThat(listeners())
                    .filteredOn(listener -> listener.endsWith(port))
                    .singleElement()
                    .asString()
                    .endsWith("0100007F" + port);
        }
    }

    @Test
    void takesOnlyMessagesOfTheTopicsType() throws Exception {
        String normal = proxy.newTopic("normal", TopicMessageType.NORMAL);
        String fifo = proxy.newTopic("fifo", TopicMessageType.FIFO);
        DefaultMQProducer producer = new DefaultMQProducer("through-the-proxy");
        producer.setNamesrvAddr(proxy.remotingAddress());
        producer.setSendMsgTimeout(30_000);
        producer.start();
        try {
            producer.send(new Message(normal, "plain".getBytes(UTF_8)));
            assertThatThrownBy(() -> producer.send(new Message(fifo, "plain".getBytes(UTF_8))))
                    .hasStackTraceContaining("FIFO");
        } finally {
            producer.shutdown();
        }
        assertThat(proxy.server().deliveredBodies(normal)).containsExactly("plain");
    }

    /** The local addresses of this machine's listening sockets, in the kernel's hexadecimal. */
    private static List<String> listeners() throws IOException {
        List<String> addresses = new ArrayList<>();
        for (Path table : List.of(Path.of("/proc/net/tcp"), Path.of("/proc/net/tcp6"))) {
            for (String line : Files.exists(table) ? Files.readAllLines(table) : List.<String>of()) {
                String[] columns = line.strip().split(" +", -1);
                if (columns[3].equals("0A")) {
                    addresses.add(columns[1]);
                }
            }
        }
        return addresses;
    }
}
