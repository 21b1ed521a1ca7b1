package dev.tenon.system.upgrade;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.tenon.server.cli.Terminal;
import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.Readiness;
import dev.tenon.testkit.Scratch;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.ratis.util.FileUtils;
import org.awaitility.core.ConditionFactory;

/**
 * Three coordinator processes, each of any build. A stored cluster knows its members' names and ports, so those are
 * fixed, and a hosts file leads them to loopback addresses of this run's own.
 */
final class MixedReleaseCluster implements AutoCloseable {
    static final List<Integer> ALL = List.of(1, 2, 3);

    /** Below the ports that the testkit hands out. */
    private static final int PORT = 11_420;

    static final String PEERS = ALL.stream().map(MixedReleaseCluster::address).collect(joining(","));

    private final Scratch home = new Scratch("upgrade");
    private final String network = "127.%d.%d."
            .formatted(
                    ThreadLocalRandom.current().nextInt(1, 255),
                    ThreadLocalRandom.current().nextInt(256));
    private final Map<Integer, ChildProcess> running = new HashMap<>();

    MixedReleaseCluster() throws IOException {
        Files.writeString(
                hostsFile(),
                ALL.stream()
                        .map(member -> network + member + " " + name(member))
                        .collect(joining(
                                "\n",
                                "127.0.0.1 localhost "
                                        + InetAddress.getLocalHost().getHostName() + "\n",
                                "\n")));
    }

    static String name(int member) {
        return "coordinator-" + member;
    }

    static String address(int member) {
        return name(member) + ":" + PORT;
    }

    static ConditionFactory eventually() {
        return await().atMost(Duration.ofMinutes(2)).pollDelay(Duration.ZERO).pollInSameThread();
    }

    Path hostsFile() {
        return home.resolve("hosts");
    }

    Path data(int member) {
        return home.resolve(name(member));
    }

    /** Returns at once. */
    void start(int member, TenonBuild build, String... flags) {
        ChildJvm jvm = build.jvm("dev.tenon.server.cli.Main")
                .options("-Xmx512m")
                .property("jdk.net.hosts.file", hostsFile())
                // RocksDB unpacks its library at each start, and kill -9 leaves the copy behind.
                .property("java.io.tmpdir", home.path())
                .property("org.slf4j.simpleLogger.log.org.apache.ratis.server.impl.SnapshotInstallationHandler", "info")
                .arguments("server", "--data", data(member).toString())
                .arguments("--listen", network + member + ":" + PORT, "--advertise", address(member))
                .arguments(flags);
        running.put(member, jvm.start("upgrade-" + name(member) + "-" + build.name()));
    }

    void startAll(TenonBuild build, String... flags) {
        ALL.forEach(member -> start(member, build, flags));
        ALL.forEach(this::awaitReady);
    }

    void awaitReady(int member) {
        Readiness.await(process(member), adminUrl(member));
    }

    ChildProcess process(int member) {
        return Objects.requireNonNull(running.get(member));
    }

    /** With SIGTERM. */
    void stop(int member) {
        process(member).terminate();
        running.remove(member);
    }

    void wipe(int member) throws IOException {
        FileUtils.deleteFully(data(member));
    }

    int leader() {
        return eventually()
                .until(() -> running.keySet().stream().filter(this::leads).findFirst(), found -> found.isPresent())
                .orElseThrow();
    }

    /** Asks again if an election gets in the way. */
    void lead(int member) {
        eventually().until(() -> {
            if (!leads(member)) {
                terminal(leader()).run("cluster transfer", address(member));
            }
            return leads(member);
        });
    }

    void awaitMoreEntries(int count) {
        long goal = appliedIndex() + count;
        eventually().until(() -> appliedIndex() >= goal);
    }

    private long appliedIndex() {
        return ask("cluster").get("appliedIndex").getAsLong();
    }

    /** Has the leader run a command that must succeed. */
    String operate(String command, Object... arguments) {
        return terminal(leader()).run(command, arguments).text();
    }

    /** What a command prints of one member's own copy. */
    JsonObject read(int member, String command) {
        return JsonParser.parseString(
                        terminal(member).run(command + " --local --json").text())
                .getAsJsonObject();
    }

    JsonObject ask(String command) {
        return JsonParser.parseString(operate(command + " --json")).getAsJsonObject();
    }

    List<JsonElement> liveTransactions() {
        return ask("tx list --limit 500").getAsJsonArray("transactions").asList();
    }

    void awaitState(String xid, String state) {
        Set<String> ends = Set.copyOf(List.of(state, "committed", "rolled-back"));
        JsonObject shown = eventually().until(() -> ask("tx show " + xid), found -> ends.contains(stateIn(found)));
        assertThat(stateIn(shown)).as("the state in %s", shown).isEqualTo(state);
    }

    private static String stateIn(JsonObject shown) {
        return shown.getAsJsonObject("transaction").get("state").getAsString();
    }

    void forceRestore(String xid) {
        JsonObject branch =
                ask("tx show " + xid).getAsJsonArray("branches").get(0).getAsJsonObject();
        operate(
                "tx resolve --force-restore --wait 1m --yes --branch",
                branch.get("id").getAsString(),
                "--revision",
                branch.get("revision").getAsInt(),
                xid);
    }

    void killAll() {
        running.values().forEach(ChildProcess::kill);
        running.clear();
    }

    @Override
    public void close() {
        killAll();
        home.close();
    }

    private boolean leads(int member) {
        Terminal.Result view = terminal(member).run("cluster --json");
        return view.code() == 0
                && JsonParser.parseString(view.out())
                        .getAsJsonObject()
                        .get("leading")
                        .getAsBoolean();
    }

    private Terminal terminal(int member) {
        return new Terminal(Map.of("TENON_ADMIN", adminUrl(member), "TENON_OPERATOR", "upgrade-test"), "");
    }

    private String adminUrl(int member) {
        return "http://" + network + member + ":" + (PORT + 2);
    }
}
