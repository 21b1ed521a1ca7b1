package dev.tenon.bench;

import dev.tenon.bench.load.Setting;
import dev.tenon.bench.load.Setting.Kind;
import dev.tenon.testkit.DatabaseServer;
import dev.tenon.testkit.Engine;
import dev.tenon.testkit.Engine.Durability;
import dev.tenon.testkit.Scratch;
import dev.tenon.testkit.kafka.KafkaBroker;
import dev.tenon.testkit.rocketmq.RocketMqServer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Starts the servers and the contenders of each workload. Contenders share servers, but not data. */
final class Lineups {
    private static final int ACCOUNTS = 10_000;
    private static final int HOT_ACCOUNTS = 10;
    private static final int ROLLED_BACK_PERCENT = 10;
    private static final int BYSTANDERS = 100_000;
    private static final int PARTITIONS = 4;
    private static final Map<Setting, Object> BRANCHES = Map.of(Setting.KIND, Kind.BRANCHES);

    private final Stage stage;
    private final Engine engine;
    private final int nodes;
    private final Map<String, String> properties;

    Lineups(Stage stage, Engine engine, int nodes, Map<String, String> properties) {
        this.stage = stage;
        this.engine = engine;
        this.nodes = nodes;
        this.properties = properties;
    }

    Lineup coordinator() throws IOException {
        return Lineup.of(
                enter("Tenon", TenonServers.start(stage, 1), BRANCHES),
                enter("Seata, sync flush", SeataServers.single(stage, "sync"), BRANCHES),
                enter("Seata, async flush", SeataServers.single(stage, "async"), BRANCHES));
    }

    Lineup cluster() throws IOException {
        return Lineup.of(
                enter("Tenon", TenonServers.start(stage, 3), BRANCHES),
                enter("Seata, Raft", SeataServers.raft(stage), BRANCHES));
    }

    Lineup crowd() {
        return Lineup.of(
                enter(
                        "Tenon, 100,000 others live",
                        TenonServers.start(stage, 1),
                        Map.of(Setting.KIND, Kind.BRANCHES, Setting.BYSTANDERS, BYSTANDERS)),
                enter("Tenon, alone", TenonServers.start(stage, 1), BRANCHES));
    }

    Lineup transfer() throws IOException {
        DatabaseServer server = databaseServer();
        Coordinators tenon = TenonServers.start(stage, nodes);
        List<Contender> others = new ArrayList<>();
        Lineup.Match match = new Lineup.Match(
                enter("Tenon", tenon, transfers(server, pipelining())),
                enter("Seata", seata(), transfers(server, pipelining())));
        if (!pipelining().isEmpty()) {
            others.add(enter("Tenon, stock driver settings", tenon, transfers(server, List.of())));
        }
        others.add(enter("No coordination", null, transfers(server, pipelining())));
        return new Lineup(List.of(match), others);
    }

    Lineup hot() throws IOException {
        DatabaseServer server = databaseServer();
        Coordinators tenon = TenonServers.start(stage, nodes);
        Coordinators seata = seata();
        return new Lineup(
                List.of(
                        new Lineup.Match(
                                enter("Tenon, auto-commit", tenon, hotTransfers(server, false)),
                                enter("Seata, auto-commit", seata, hotTransfers(server, false))),
                        new Lineup.Match(
                                enter("Tenon, explicit", tenon, hotTransfers(server, true)),
                                enter("Seata, explicit", seata, hotTransfers(server, true)))),
                List.of());
    }

    Lineup orm(@Nullable TenonVersion baseline) throws IOException {
        DatabaseServer server = databaseServer();
        Coordinators tenon = TenonServers.start(stage, nodes);
        Lineup.Match match = new Lineup.Match(
                enter("Tenon", tenon, ormTransfers(server, Setting.READS_VALIDATED)),
                enter("Seata", seata(), ormTransfers(server)));
        List<Contender> others = new ArrayList<>();
        others.add(enter("Tenon, dirty reads", tenon, ormTransfers(server, Setting.DIRTY_READS)));
        if (baseline != null) {
            others.add(enter(
                    "Tenon, baseline", TenonServers.start(stage, nodes, baseline), ormTransfers(server), baseline));
        }
        return new Lineup(List.of(match), others);
    }

    Lineup message() {
        DatabaseServer server = databaseServer();
        Coordinators tenon = TenonServers.start(stage, nodes);
        RocketMqServer rocketMq = stage.own(RocketMqServer.start());
        KafkaBroker kafka = stage.own(KafkaBroker.start());
        Function<Kind, Map<Setting, Object>> onRocketMq =
                kind -> orders(kind, server, rocketMq.nameServerAddress(), rocketMq.newTopic("orders"));
        return Lineup.of(
                enter("Tenon, RocketMQ", tenon, onRocketMq.apply(Kind.TENON_ROCKETMQ)),
                enter("Transactional message", null, onRocketMq.apply(Kind.CHECK_BACK)),
                enter("Polled outbox, RocketMQ", null, onRocketMq.apply(Kind.OUTBOX)),
                enter(
                        "Tenon, Kafka",
                        tenon,
                        orders(
                                Kind.TENON_KAFKA,
                                server,
                                kafka.address(),
                                kafka.createTopic(PARTITIONS).name())));
    }

    Lineup passthrough() {
        DatabaseServer server = databaseServer();
        Supplier<Map<Setting, Object>> statements = () -> Map.of(
                Setting.KIND,
                Kind.STATEMENTS,
                Setting.ACCOUNTS,
                ACCOUNTS,
                Setting.FIRST_DATABASE,
                server.createDatabase().url());
        return Lineup.of(
                enter("Tenon", TenonServers.start(stage, nodes), statements.get()),
                enter("The bare pool", null, statements.get()));
    }

    private Contender enter(String name, @Nullable Coordinators coordinators, Map<Setting, Object> settings) {
        return enter(name, coordinators, settings, TenonVersion.CURRENT);
    }

    private Contender enter(
            String name, @Nullable Coordinators coordinators, Map<Setting, Object> settings, TenonVersion version) {
        return stage.own(new Contender(
                name,
                coordinators,
                settings,
                version,
                stage.own(new Scratch("load")).path(),
                properties));
    }

    private Coordinators seata() throws IOException {
        return nodes == 1 ? SeataServers.single(stage, "async") : SeataServers.raft(stage);
    }

    private DatabaseServer databaseServer() {
        return stage.own(engine.start(Durability.ON));
    }

    /** PostgreSQL's driver sends several statements at once as it comes. */
    private List<String> pipelining() {
        return engine == Engine.POSTGRESQL ? List.of() : List.of("allowMultiQueries=true");
    }

    private static Map<Setting, Object> transfers(DatabaseServer server, List<String> driverSettings) {
        return Map.of(
                Setting.KIND,
                Kind.TRANSFERS,
                Setting.ACCOUNTS,
                ACCOUNTS,
                Setting.FIRST_DATABASE,
                server.createDatabase().with(driverSettings).url(),
                Setting.SECOND_DATABASE,
                server.createDatabase().with(driverSettings).url());
    }

    private Map<Setting, Object> hotTransfers(DatabaseServer server, boolean explicit) {
        Map<Setting, Object> settings = new EnumMap<>(transfers(server, pipelining()));
        settings.put(Setting.ACCOUNTS, HOT_ACCOUNTS);
        settings.put(Setting.ROLLED_BACK_PERCENT, ROLLED_BACK_PERCENT);
        if (explicit) {
            settings.put(Setting.EXPLICIT_LOCAL_TRANSACTIONS, true);
        }
        return settings;
    }

    private Map<Setting, Object> ormTransfers(DatabaseServer server, Setting... switchedOn) {
        Map<Setting, Object> settings = new EnumMap<>(transfers(server, pipelining()));
        settings.put(Setting.KIND, Kind.ORM_TRANSFERS);
        settings.put(Setting.ROLLED_BACK_PERCENT, ROLLED_BACK_PERCENT);
        List.of(switchedOn).forEach(setting -> settings.put(setting, true));
        return settings;
    }

    private Map<Setting, Object> orders(Kind kind, DatabaseServer server, String broker, String topic) {
        return Map.of(
                Setting.KIND, kind,
                Setting.FIRST_DATABASE,
                        server.createDatabase().with(pipelining()).url(),
                Setting.BROKER, broker,
                Setting.TOPIC, topic);
    }
}
