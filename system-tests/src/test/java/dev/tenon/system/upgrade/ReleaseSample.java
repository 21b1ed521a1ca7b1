package dev.tenon.system.upgrade;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.tenon.testkit.kafka.KafkaBroker;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.GroupListing;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.ratis.util.FileUtils;

/**
 * A zip of what a release had stored when its processes were killed: the members' data directories, the shops'
 * databases and Kafka's markers. It also has what that release's commands printed of it.
 */
record ReleaseSample(String release, Origin origin) {
    private static final Gson JSON = new GsonBuilder().setPrettyPrinting().create();
    private static final String ANSWERS = "answers.json";
    private static final String XIDS = "xids.json";
    private static final String MARKERS = "kafka-markers.txt";
    private static final TopicPartition MARKER_PARTITION = new TopicPartition("tenon-markers", 0);

    /** Fields that change with time or with who is connected, and sentences for people. */
    private static final Set<String> PASSING =
            Set.of("ageMillis", "timesOutInMillis", "waitingFor", "timeline", "failures", "trouble", "next");

    /** A node that began alone has another kind of seat than one that founded a cluster, or joined one. */
    enum Origin {
        FOUNDED,
        GROWN
    }

    static List<ReleaseSample> all() throws IOException {
        return TenonBuild.releases().stream()
                .flatMap(release -> Stream.of(Origin.values()).map(origin -> new ReleaseSample(release, origin)))
                .toList();
    }

    Path file() {
        return TenonBuild.directoryOf(release).resolve(origin.name().toLowerCase(Locale.ROOT) + ".zip");
    }

    /** Asks the commands, then kills the members. */
    void save(MixedReleaseCluster members, ShopServers backends, Map<String, String> xids, List<String> commands)
            throws IOException, SQLException {
        JsonObject answers = new JsonObject();
        commands.forEach(command -> answers.add(command, lasting(members.ask(command))));
        for (int member : MixedReleaseCluster.ALL) {
            assertAnswers(answers, members, member);
        }
        Map<String, String> dumps = new HashMap<>();
        for (String shop : StoredWork.SHOPS) {
            Map<String, String> xaWork = new HashMap<>();
            StoredWork.in(shop).forEach(work -> xaWork.put(xids.get(work.name()), work.name()));
            dumps.put(shop, DatabaseDump.of(backends.database(shop), xaWork));
        }
        members.killAll();
        try (FileSystem zip = FileSystems.newFileSystem(file(), Map.of("create", true))) {
            Files.writeString(zip.getPath(ANSWERS), JSON.toJson(answers));
            Files.writeString(zip.getPath(XIDS), JSON.toJson(xids));
            Files.write(zip.getPath(MARKERS), markers(backends.kafka));
            for (Map.Entry<String, String> dump : dumps.entrySet()) {
                Files.writeString(zip.getPath(dump.getKey() + ".sql"), dump.getValue());
            }
            for (int member : MixedReleaseCluster.ALL) {
                // The working store is rebuilt at each start, and its log names the writer's directories.
                FileUtils.deleteFully(members.data(member).resolve("state"));
                Files.deleteIfExists(members.data(member).resolve("lock"));
                copy(members.data(member), zip.getPath(MixedReleaseCluster.name(member)));
            }
        }
    }

    void unpack(MixedReleaseCluster members) throws IOException {
        try (FileSystem zip = FileSystems.newFileSystem(file())) {
            for (int member : MixedReleaseCluster.ALL) {
                copy(zip.getPath(MixedReleaseCluster.name(member)), members.data(member));
            }
        }
    }

    /** RocketMQ starts empty, like a broker that has lost its half messages. */
    void unpack(ShopServers backends) throws IOException {
        for (String shop : StoredWork.SHOPS) {
            backends.makeRoomFor(shop);
            DatabaseDump.load(text(shop + ".sql"), backends.database(shop));
        }
        backends.kafka.createTopic(MARKER_PARTITION.topic(), 1, Map.of());
        for (String line : text(MARKERS).lines().toList()) {
            String[] fields = line.split(" ", -1);
            OffsetAndMetadata marker = new OffsetAndMetadata(Long.parseLong(fields[1]), fields[2]);
            KafkaBroker.await(backends.kafka
                    .admin()
                    .alterConsumerGroupOffsets(fields[0], Map.of(MARKER_PARTITION, marker))
                    .all());
        }
    }

    String xid(StoredWork work) throws IOException {
        return JsonParser.parseString(text(XIDS))
                .getAsJsonObject()
                .get(work.name())
                .getAsString();
    }

    /** Requires that the member's own copy says all that the release said. It may have fields that the release lacked. */
    void assertIsHeldBy(MixedReleaseCluster members, int member) throws IOException {
        assertAnswers(JsonParser.parseString(text(ANSWERS)).getAsJsonObject(), members, member);
    }

    private static void assertAnswers(JsonObject answers, MixedReleaseCluster members, int member) {
        assertThat(answers.size()).isGreaterThan(StoredWork.all().size());
        answers.asMap()
                .forEach((command, answer) -> MixedReleaseCluster.eventually()
                        .untilAsserted(() -> assertThat(narrowedTo(answer, members.read(member, command)))
                                .as("'%s' on %s", command, MixedReleaseCluster.name(member))
                                .isEqualTo(answer)));
    }

    private static JsonElement lasting(JsonElement json) {
        if (json instanceof JsonObject object) {
            object.keySet().removeAll(PASSING);
            object.asMap().values().removeIf(JsonElement::isJsonNull);
            object.asMap().values().forEach(ReleaseSample::lasting);
        } else if (json instanceof JsonArray array) {
            array.forEach(ReleaseSample::lasting);
        }
        return json;
    }

    /** Drops the fields of {@code found} that {@code shape} lacks. */
    private static JsonElement narrowedTo(JsonElement shape, JsonElement found) {
        if (shape instanceof JsonObject fields && found instanceof JsonObject object) {
            object.keySet().retainAll(fields.keySet());
            object.asMap().forEach((name, value) -> narrowedTo(fields.get(name), value));
        } else if (shape instanceof JsonArray elements && found instanceof JsonArray array) {
            for (int i = 0; i < Math.min(elements.size(), array.size()); i++) {
                narrowedTo(elements.get(i), array.get(i));
            }
        }
        return found;
    }

    private static List<String> markers(KafkaBroker kafka) {
        List<String> lines = new ArrayList<>();
        for (GroupListing group : KafkaBroker.await(kafka.admin().listGroups().all())) {
            OffsetAndMetadata marker = KafkaBroker.await(kafka.admin()
                            .listConsumerGroupOffsets(group.groupId())
                            .partitionsToOffsetAndMetadata())
                    .get(MARKER_PARTITION);
            if (marker != null) {
                lines.add(group.groupId() + " " + marker.offset() + " " + marker.metadata());
            }
        }
        assertThat(lines).hasSameSizeAs(StoredWork.SHOPS);
        return lines;
    }

    private String text(String entry) throws IOException {
        try (FileSystem zip = FileSystems.newFileSystem(file())) {
            return Files.readString(zip.getPath(entry));
        }
    }

    /** Without Ratis's lock file, which names the writer's host. */
    private static void copy(Path from, Path to) throws IOException {
        try (Stream<Path> files = Files.walk(from)) {
            for (Path file : files.filter(file -> !file.endsWith("in_use.lock")).toList()) {
                Files.copy(file, to.resolve(from.relativize(file).toString()));
            }
        }
    }

    @Override
    public String toString() {
        return release + "/" + file().getFileName();
    }
}
