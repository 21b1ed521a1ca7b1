package dev.tenon.bench;

import com.alibaba.fastjson2.JSON;
import com.alibaba.fastjson2.JSONObject;
import dev.tenon.bench.load.Setting;
import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.Ports;
import dev.tenon.testkit.Scratch;
import dev.tenon.testkit.ServerClassPath;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Starts Seata's server. docs/performance.md gives the reason for each setting. */
final class SeataServers {
    static final String READY = "seata server started";

    private static final String QUIET = """
            <configuration>
              <appender name="console" class="ch.qos.logback.core.ConsoleAppender">
                <encoder><pattern>%p %m%n</pattern></encoder>
              </appender>
              <logger name="io.seata.server.ServerRunner" level="INFO"/>
              <root level="OFF"><appender-ref ref="console"/></root>
            </configuration>
            """;

    /** A node's three ports. */
    record Node(int http) {
        static Node free() {
            return new Node(Ports.freeRange(3));
        }

        int service() {
            return http + 1;
        }

        int raft() {
            return http + 2;
        }
    }

    private SeataServers() {}

    /** @param flush {@code sync} or {@code async} */
    static Coordinators single(Stage stage, String flush) throws IOException {
        Node node = Node.free();
        ChildProcess process = stage.own(jvm(stage, node)
                .options(stage.jvmOptions())
                .property("seata.store.file.flush-disk-mode", flush)
                .start("seata"));
        process.awaitLine(READY);
        return new Coordinators(Setting.SEATA_ADDRESS, Ports.HOST + ":" + node.service(), List.of(process));
    }

    static Coordinators raft(Stage stage) throws IOException {
        List<Node> nodes = Stream.generate(Node::free).limit(3).toList();
        String members =
                nodes.stream().map(node -> Ports.HOST + ":" + node.raft()).collect(Collectors.joining(","));
        List<ChildProcess> processes = new ArrayList<>();
        for (Node node : nodes) {
            processes.add(stage.own(jvm(stage, node)
                    .options(stage.jvmOptions())
                    .property("seata.store.mode", "raft")
                    .property("seata.server.raft.server-addr", members)
                    .property("server.raftPort", node.raft())
                    .start("seata")));
        }
        processes.forEach(process -> process.awaitLine(READY));
        processes.get(0).await("name a leader", () -> leader(nodes.get(0)).isPresent());
        return new Coordinators(Setting.SEATA_ADDRESS, leader(nodes.get(0)).orElseThrow(), processes);
    }

    static ChildJvm jvm(Stage stage, Node node) throws IOException {
        Scratch home = stage.own(new Scratch("seata"));
        return ChildJvm.plain("io.seata.server.ServerApplication")
                .classPath(ServerClassPath.of("seata"))
                .options("--add-opens=java.base/java.lang=ALL-UNNAMED")
                .property("user.home", home.path())
                .property("java.io.tmpdir", home.path())
                .property("logging.config", Files.writeString(home.resolve("logback.xml"), QUIET))
                .property("server.address", Ports.HOST)
                .property("server.port", node.http())
                .property("server.servicePort", node.service())
                .property("seata.store.file.dir", home.resolve("store"))
                .property("seata.server.recovery.async-committing-retry-period", 100)
                .property("seata.server.recovery.rollbacking-retry-period", 100);
    }

    private static Optional<String> leader(Node node) {
        URI metadata = URI.create("http://" + Ports.HOST + ":" + node.http() + "/metadata/v1/cluster?group=default");
        try (InputStream answer = metadata.toURL().openStream()) {
            return Stream.ofNullable(JSON.parseObject(answer).getJSONArray("nodes"))
                    .flatMap(members -> members.toList(JSONObject.class).stream())
                    .filter(member -> "LEADER".equals(member.getString("role")))
                    .map(member -> Ports.HOST + ":"
                            + member.getJSONObject("transaction").getIntValue("port"))
                    .findFirst();
        } catch (IOException notYet) {
            return Optional.empty();
        }
    }
}
