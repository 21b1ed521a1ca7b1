package dev.tenon.bench;

import dev.tenon.bench.load.Setting;
import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.Ports;
import dev.tenon.testkit.Scratch;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Starts {@code tenon.jar} with its default settings, which sync each write. */
final class TenonServers {
    static final String READY = "Tenon is listening on";

    private TenonServers() {}

    static Coordinators start(Stage stage, int nodes) {
        return start(stage, nodes, TenonVersion.CURRENT);
    }

    static Coordinators start(Stage stage, int nodes, TenonVersion version) {
        List<String> addresses =
                Stream.generate(TenonServers::freeAddress).limit(nodes).toList();
        String all = String.join(",", addresses);
        List<ChildProcess> processes = new ArrayList<>();
        for (String address : addresses) {
            ChildJvm node = node(stage, address, version).options(stage.jvmOptions());
            processes.add(stage.own((nodes == 1 ? node : node.arguments("--peers", all)).start("tenon")));
        }
        processes.forEach(process -> process.awaitLine(READY));
        return new Coordinators(Setting.TENON_ADDRESS, all, processes);
    }

    static String freeAddress() {
        return Ports.HOST + ":" + Ports.freeRange(3);
    }

    static ChildJvm node(Stage stage, String address, TenonVersion version) {
        return ChildJvm.plain("dev.tenon.server.cli.Main")
                .classPath(version.serverJar())
                .arguments(
                        "server",
                        "--data",
                        stage.own(new Scratch("data")).path().toString(),
                        "--listen",
                        address);
    }
}
