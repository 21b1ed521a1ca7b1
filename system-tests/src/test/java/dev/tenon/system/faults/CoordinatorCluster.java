package dev.tenon.system.faults;

import static java.util.stream.Collectors.joining;

import dev.tenon.server.internal.config.DurationParser;
import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.Ports;
import dev.tenon.testkit.Readiness;
import dev.tenon.testkit.Scratch;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/** The processes of a cluster of three, and of a spare that can take a member's place. */
final class CoordinatorCluster implements AutoCloseable {
    /** The first members. */
    static final List<String> NAMES = List.of("coordinator-1", "coordinator-2", "coordinator-3");

    static final List<String> NAMES_WITH_SPARE =
            Stream.concat(NAMES.stream(), Stream.of("coordinator-4")).toList();

    private static final Duration PATIENCE = Duration.ofMinutes(1);
    private static final Duration DEFAULT_RETENTION = Duration.ofHours(1);

    @FunctionalInterface
    interface Question<T> {
        T ask(WireClient leader) throws IOException;
    }

    private final Scratch data = new Scratch("cluster");
    private final List<CoordinatorSlot> places = NAMES_WITH_SPARE.stream()
            .map(name -> new CoordinatorSlot(name, Ports.freeRange(3)))
            .toList();
    private final Map<String, TenonProcess> processes = new ConcurrentHashMap<>();
    private final List<TenonProcess> members = new CopyOnWriteArrayList<>();
    private final Network network;
    private final Path directory;
    private final List<String> flags;

    /** Returns at once. */
    CoordinatorCluster(Network network, Path directory, List<String> flags) {
        this.network = network;
        this.directory = directory;
        this.flags = flags;
        List<CoordinatorSlot> first = places.subList(0, NAMES.size());
        first.forEach(place -> members.add(start(place, peersSetting(first.stream()))));
    }

    void awaitReady() {
        members.forEach(
                member -> Readiness.await(member.process(), placeOf(member).port()));
    }

    List<TenonProcess> members() {
        return List.copyOf(members);
    }

    List<TenonProcess> membersExcept(TenonProcess... excluded) {
        return members.stream()
                .filter(member -> !List.of(excluded).contains(member))
                .toList();
    }

    /** Those whose process runs, members or not. */
    List<CoordinatorSlot> running() {
        return processes.values().stream()
                .filter(member -> member.process().isAlive())
                .map(this::placeOf)
                .toList();
    }

    CoordinatorSlot placeOf(TenonProcess member) {
        return places.get(NAMES_WITH_SPARE.indexOf(member.name()));
    }

    /** The members' client ports. */
    List<Integer> ports() {
        return members.stream().map(member -> placeOf(member).port()).toList();
    }

    String addresses() {
        return members.stream().map(member -> placeOf(member).address()).collect(joining(","));
    }

    Path dataOf(String name) {
        return data.resolve(name);
    }

    /** How long past its deadline an outcome must be kept, going by the flags. */
    Duration outcomeRetention() {
        int flag = flags.indexOf("--outcome-retention");
        return flag < 0 ? DEFAULT_RETENTION : DurationParser.parse(flags.get(flag + 1));
    }

    /** Links a client to every coordinator, and returns its hosts file. */
    Path connectClient(String name) {
        return network.connectByName(
                name,
                NAMES_WITH_SPARE,
                places.stream().map(CoordinatorSlot::port).toList());
    }

    /** Empty during an election. */
    Optional<TenonProcess> leader() {
        for (TenonProcess member : members) {
            try (WireClient welcomed = new WireClient(placeOf(member).port())) {
                return Optional.of(member);
            } catch (IOException notTheLeader) {
                // Try the next.
            }
        }
        return Optional.empty();
    }

    AdminApi leaderAdmin() throws IOException {
        return placeOf(leader().orElseThrow(() -> new IOException("nobody leads")))
                .admin();
    }

    /** Asks the leader directly, past the relays, and asks again if it changes. */
    <T> T ask(Question<T> question) {
        long start = System.nanoTime();
        for (int attempt = 0; ; attempt++) {
            List<Integer> ports = ports();
            try (WireClient client = new WireClient(ports.get(attempt % ports.size()))) {
                return question.ask(client);
            } catch (IOException e) {
                if (System.nanoTime() - start > PATIENCE.toNanos()) {
                    throw new IllegalStateException("No coordinator has answered for " + PATIENCE + ".", e);
                }
                LockSupport.parkNanos(Duration.ofMillis(20).toNanos());
            }
        }
    }

    /** Starts the spare with an empty directory, as a member from now on. The cluster has yet to add it. */
    TenonProcess startNewcomer() {
        CoordinatorSlot spare = spare();
        TenonProcess newcomer =
                start(spare, peersSetting(Stream.concat(members.stream().map(this::placeOf), Stream.of(spare))));
        members.add(newcomer);
        configure();
        return newcomer;
    }

    /** Starts the spare as a cluster of its own. */
    TenonProcess startSpareAlone() {
        return start(spare(), "");
    }

    /** Kills a node that the cluster has no more use for, and deletes its data. It is a spare again. */
    void discard(TenonProcess member) {
        members.remove(member);
        wipe(member);
        configure();
    }

    /** Kills the node and empties its directory. */
    void wipe(TenonProcess member) {
        member.process().kill();
        FileTrees.empty(dataOf(member.name()));
    }

    /** Sets what each member reads at its next start: the members as its peers, and these further settings. */
    void configure(String... settings) {
        List<String> lines = new ArrayList<>(List.of(settings));
        lines.add(peersSetting(members.stream().map(this::placeOf)));
        members.forEach(member -> writeSettings(member.name(), lines));
    }

    @Override
    public void close() {
        processes.values().forEach(member -> member.process().close());
        data.close();
    }

    private CoordinatorSlot spare() {
        return places.stream()
                .filter(place -> members.stream().map(this::placeOf).noneMatch(place::equals))
                .findFirst()
                .orElseThrow();
    }

    private TenonProcess start(CoordinatorSlot place, String peersSetting) {
        String name = place.name();
        Path settings = writeSettings(name, List.of(peersSetting));
        TenonProcess known = processes.get(name);
        if (known != null) {
            known.process().restart();
            return known;
        }
        ChildJvm jvm = ChildJvm.of("dev.tenon.server.cli.Main")
                .options("-Xmx512m")
                // RocksDB unpacks its library at each start, and kill -9 leaves the copy behind.
                .property("java.io.tmpdir", data.path())
                .arguments("server", "--data", dataOf(name).toString(), "--config", settings.toString())
                .arguments("--listen", Ports.HOST + ":" + place.port(), "--advertise", place.address())
                .arguments(flags.toArray(String[]::new));
        List<Integer> peerPorts = places.stream().map(peer -> peer.port() + 1).toList();
        Path hosts = network.connectByName(name, NAMES_WITH_SPARE, peerPorts);
        TenonProcess member = TenonProcess.start(name, jvm, hosts, "Tenon is listening on", directory);
        processes.put(name, member);
        return member;
    }

    /** Replaces the file in one step, as a node that is starting may be reading it. */
    private Path writeSettings(String name, List<String> lines) {
        try {
            Path fresh = Files.write(data.resolve(name + ".new"), lines);
            return Files.move(fresh, data.resolve(name + ".properties"), StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static String peersSetting(Stream<CoordinatorSlot> peers) {
        return "peers = " + peers.map(CoordinatorSlot::address).collect(joining(","));
    }
}
