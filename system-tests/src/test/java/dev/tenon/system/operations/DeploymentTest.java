package dev.tenon.system.operations;

import static dev.tenon.system.operations.OperatedSystem.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import dev.tenon.proto.internal.Address;
import dev.tenon.server.cli.Terminal;
import dev.tenon.server.internal.admin.AdminJson;
import dev.tenon.server.internal.admin.view.ClusterView;
import dev.tenon.server.internal.config.AdminSettings;
import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.Ports;
import dev.tenon.testkit.Scratch;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.yaml.snakeyaml.Yaml;

/**
 * The settings in docker/, given to plain processes. Only the host names and the paths are replaced. The cluster is
 * then operated with tenon.jar's commands, over TLS.
 */
@Tag("slow")
class DeploymentTest {
    private static final Path DOCKER = Path.of(System.getProperty("tenon.root"), "docker");

    @AutoClose
    private final Scratch files = new Scratch("deployment");

    private final Path secrets = files.resolve("secrets");
    private final List<ChildProcess> processes = new ArrayList<>();

    @BeforeEach
    void makeSecrets() {
        try (ChildProcess script = ChildProcess.start(
                "make-secrets", List.of(DOCKER.resolve("make-secrets").toString(), secrets.toString(), "tenon1"))) {
            assertThat(script.awaitExit()).as(script.output()).isZero();
        }
    }

    @AfterEach
    void stop() {
        processes.forEach(ChildProcess::close);
    }

    @Test
    void theImageDoesNotStartWithoutTokens() throws IOException {
        assertThat(new Terminal(image(), "").run("server --check").failure(2))
                .contains("Refusing to listen on 0.0.0.0:7420");
    }

    @Test
    void theSingleNodeHasBothTokens() throws IOException {
        assertThat(new Terminal(compose("compose.yaml", "tenon"), "")
                        .run("server --check")
                        .text())
                .containsPattern("client token +set\\Roperator token +set")
                .containsPattern("admin-listen +0.0.0.0:7422");
    }

    @Test
    void eachPodOfTheStatefulSetIsAmongItsPeers() throws IOException {
        JsonObject set = documents("kubernetes.yaml").get(2).getAsJsonObject("spec");
        JsonObject container = set.getAsJsonObject("template")
                .getAsJsonObject("spec")
                .getAsJsonArray("containers")
                .get(0)
                .getAsJsonObject();
        assertThat(set.get("replicas").getAsInt()).isEqualTo(3);
        for (String pod : List.of("tenon-0", "tenon-1", "tenon-2")) {
            Map<String, String> environment = image();
            container.getAsJsonArray("env").asList().stream()
                    .map(JsonElement::getAsJsonObject)
                    .filter(variable -> variable.has("value"))
                    .forEach(variable -> environment.put(
                            variable.get("name").getAsString(),
                            variable.get("value")
                                    .getAsString()
                                    .replace("$(POD)", pod)
                                    .replace("$(NAMESPACE)", "shop")
                                    .replace("/etc/tenon", secrets.toString())));

            assertThat(new Terminal(environment, "").run("server --check").text())
                    .containsPattern("advertise +" + pod + ".tenon.shop.svc:7420");
        }
    }

    @Test
    void theComposeClusterIsOperatedThroughAnyMember() throws IOException {
        List<Address> nodes = Stream.generate(() -> new Address(Ports.HOST, Ports.freeRange(3)))
                .limit(3)
                .toList();
        List<Terminal> terminals = new ArrayList<>();
        for (int i = 0; i < nodes.size(); i++) {
            Map<String, String> environment = compose("compose.cluster.yaml", "tenon" + (i + 1));
            environment.replaceAll((name, value) -> Pattern.compile("tenon(\\d):7420")
                    .matcher(value)
                    .replaceAll(node ->
                            nodes.get(Integer.parseInt(node.group(1)) - 1).toString()));
            environment.put("TENON_LISTEN", nodes.get(i).toString());
            environment.put("TENON_DATA", files.resolve("data-" + i).toString());
            environment.put(
                    "TENON_ADMIN", AdminSettings.defaultFor(nodes.get(i)).toString());
            terminals.add(new Terminal(environment, ""));
            processes.add(server(environment));
        }
        processes.forEach(process -> process.awaitLine("Tenon is listening"));
        Terminal first = terminals.get(0);

        eventually()
                .untilAsserted(() -> first.run("cluster transfer", nodes.get(1)).text());
        eventually().untilAsserted(() -> assertThat(first.run("audit").text()).contains("transfer-leadership"));
        // The other two are a majority, so this member may not have heard from the leader yet.
        eventually()
                .untilAsserted(() ->
                        assertThat(first.run("cluster").text()).containsPattern(nodes.get(1) + " +leader .* https://"));
        assertThat(first.run("backup", files.resolve("backup.zip")).text()).contains("Saved");
        assertThat(first.with("TENON_TLS_CA", "").run("locks").failure(4)).contains("https://");
        assertThat(first.with("TENON_TLS_CA", "")
                        .run("locks --admin https://" + AdminSettings.defaultFor(nodes.get(0)))
                        .failure(4))
                .contains("--tls-ca");

        assertThat(first.run("cluster remove", nodes.get(1)).text()).contains("no longer a member");
        eventually()
                .untilAsserted(() -> assertThat(members(first))
                        .containsExactlyInAnyOrder(
                                nodes.get(0).toString(), nodes.get(2).toString()));

        processes.get(1).close();
        processes.set(
                1,
                server(terminals
                        .get(1)
                        .with("TENON_DATA", files.resolve("replacement").toString())
                        .environment()));
        processes.get(1).awaitLine("cluster add");
        String outsiderFirst = AdminSettings.defaultFor(nodes.get(1)) + "," + AdminSettings.defaultFor(nodes.get(0));
        eventually()
                .untilAsserted(() -> assertThat(
                                first.run("cluster --admin", outsiderFirst).text())
                        .contains(" leader "));
        assertThat(first.run("audit --admin", outsiderFirst).text()).contains("remove-member");
        eventually().untilAsserted(() -> first.run("cluster add", nodes.get(1)).text());
        eventually().untilAsserted(() -> assertThat(members(terminals.get(1))).hasSize(3));

        Terminal survivor = terminals.get(1);
        eventually()
                .untilAsserted(() -> first.run("cluster transfer", nodes.get(0)).text());
        eventually()
                .untilAsserted(
                        () -> assertThat(survivor.run("cluster").text()).containsPattern(nodes.get(0) + " +leader"));
        processes.get(0).kill();
        assertThat(survivor.run("audit").text()).as("waits out the election").contains("add-member");
        eventually()
                .untilAsserted(
                        () -> survivor.run("cluster transfer", nodes.get(1)).text());
        eventually()
                .untilAsserted(() -> assertThat(survivor.run("cluster --json")
                                .json(ClusterView.class)
                                .members())
                        .filteredOn(member -> member.silentMillis() != null && member.silentMillis() > 2000)
                        .extracting(ClusterView.Member::address)
                        .containsExactly(nodes.get(0).toString()));
        processes.get(2).kill();
        eventually().until(() -> survivor.run("cluster").code() == 4);
        assertThat(survivor.run("audit --local").text())
                .containsSubsequence("remove-member", "backup", "transfer-leadership");
        assertThat(survivor.run("backup --local", files.resolve("last.zip")).text())
                .contains("Saved");
        assertThat(survivor.run("cluster transfer").failure(4)).contains("no leader, so nothing was done");
        assertThat(processes.get(1).output())
                .doesNotContain(
                        Files.readString(secrets.resolve("operator-token")).strip());
    }

    private static List<String> members(Terminal terminal) {
        return terminal.run("cluster --json").json(ClusterView.class).members().stream()
                .map(ClusterView.Member::address)
                .toList();
    }

    private static ChildProcess server(Map<String, String> environment) {
        List<String> command = new ArrayList<>(List.of("env"));
        environment.forEach((name, value) -> command.add(name + "=" + value));
        return ChildJvm.of("dev.tenon.server.cli.Main")
                .under(command.toArray(String[]::new))
                .arguments("server")
                .start("coordinator");
    }

    private static Map<String, String> image() throws IOException {
        return new HashMap<>(Pattern.compile("(?m)^ +(TENON_\\w+)=(\\S+)")
                .matcher(Files.readString(DOCKER.resolve("Dockerfile")))
                .results()
                .collect(Collectors.toMap(variable -> variable.group(1), variable -> variable.group(2))));
    }

    private Map<String, String> compose(String file, String name) throws IOException {
        JsonObject service = documents(file).get(0).getAsJsonObject("services").getAsJsonObject(name);
        Map<String, String> environment = image();
        service.getAsJsonObject("environment").asMap().forEach((variable, value) -> {
            String text = value.getAsString();
            if (text.startsWith("/run/secrets/")) {
                assertThat(service.getAsJsonArray("secrets"))
                        .contains(new JsonPrimitive(text.substring("/run/secrets/".length())));
            }
            environment.put(variable, text.replace("/run/secrets", secrets.toString()));
        });
        return environment;
    }

    private static List<JsonObject> documents(String file) throws IOException {
        List<JsonObject> documents = new ArrayList<>();
        new Yaml()
                .loadAll(Files.readString(DOCKER.resolve(file)))
                .forEach(document ->
                        documents.add(AdminJson.GSON.toJsonTree(document).getAsJsonObject()));
        return documents;
    }
}
