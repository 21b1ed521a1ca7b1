package dev.tenon.bench;

import dev.tenon.bench.load.Setting;
import dev.tenon.bench.load.Setting.Kind;
import dev.tenon.testkit.DatabaseServer;
import dev.tenon.testkit.Engine;
import dev.tenon.testkit.Engine.Durability;
import dev.tenon.testkit.kafka.KafkaBroker;
import dev.tenon.testkit.rocketmq.RocketMqServer;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;

/**
 * Says who takes part in each workload, and with what settings. Contenders share servers, but not data. What later
 * workloads can use again lasts for the run; the rest ends with the workload, so that it takes no CPU from them.
 */
final class Lineups {
    private static final int PARTITIONS = 4;
    private static final Map<Setting, Object> BRANCHES = Map.of(Setting.KIND, Kind.BRANCHES);
    private static final Map<Setting, Object> ACCOUNTS = Map.of(Setting.KIND, Kind.TRANSFERS, Setting.ACCOUNTS, 10_000);
    private static final Map<Setting, Object> SOME_ROLL_BACK = with(ACCOUNTS, Setting.ROLLED_BACK_PERCENT, 10);
    private static final Map<Setting, Object> HOT = with(SOME_ROLL_BACK, Setting.ACCOUNTS, 10);

    private final Stage run;
    private final Stage workload;
    private final Engine engine;
    private final int nodes;

    Lineups(Stage run, Stage workload, Engine engine, int nodes) {
        this.run = run;
        this.workload = workload;
        this.engine = engine;
        this.nodes = nodes;
    }

    Lineup of(Workload.Kind kind, @Nullable TenonVersion baseline) {
        return switch (kind) {
            case TRANSFER ->
                inBothForms(ACCOUNTS).withOthers(List.of(() -> plain("No coordination", databases(ACCOUNTS))));
            case SERVICES -> inBothForms(with(ACCOUNTS, Setting.SECOND_SERVICE, true));
            case WIDE -> transfers(with(ACCOUNTS, Setting.WIDE_ROWS, true));
            case BOTH_WAYS -> transfers(with(ACCOUNTS, Setting.BOTH_WAYS, true));
            case HOT -> transfers(lockRetries(HOT, 40, 25));
            case HOT_BOTH_WAYS -> transfers(lockRetries(with(HOT, Setting.BOTH_WAYS, true), 10, 10));
            case HOT_EXPLICIT -> transfers(lockRetries(with(HOT, Setting.EXPLICIT_LOCAL_TRANSACTIONS, true), 30, 10));
            case TUNED_DRIVER -> transfers(ACCOUNTS, tunedDriver());
            case MANUAL_COMMIT -> transfers(with(ACCOUNTS, Setting.MANUAL_COMMIT_POOLS, true));
            case ORM -> orm(baseline);
            case MESSAGE -> message();
            case PASSTHROUGH -> passthrough();
            case COORDINATOR ->
                Lineup.of(
                                () -> tenon("Tenon", BRANCHES),
                                () -> alone("Seata, sync flush", SeataServers.single(workload, "sync"), BRANCHES))
                        .withOthers(List.of(
                                () -> alone("Seata, async flush", SeataServers.single(workload, "async"), BRANCHES)));
            case CLUSTER ->
                Lineup.of(
                        () -> enter("Tenon", host("Tenon"), TenonServers.start(workload, 3), BRANCHES),
                        () -> alone("Seata, Raft", SeataServers.raft(workload), BRANCHES));
            case CROWD ->
                Lineup.of(
                        () -> alone(
                                "Tenon, 100,000 others live",
                                TenonServers.start(workload, 1),
                                with(BRANCHES, Setting.BYSTANDERS, 100_000)),
                        () -> alone("Tenon, alone", TenonServers.start(workload, 1), BRANCHES));
            case FOOTPRINT -> throw new IllegalArgumentException("It has no load to line up for.");
        };
    }

    private Lineup transfers(Map<Setting, Object> settings, String... driverSettings) {
        return Lineup.of(
                () -> tenon("Tenon", databases(settings, driverSettings)),
                () -> seata(databases(settings, driverSettings)));
    }

    private Lineup inBothForms(Map<Setting, Object> settings) {
        return new Lineup(
                List.of(
                        () -> tenon("Tenon", databases(settings)),
                        () -> tenon("Tenon, spanning", databases(with(settings, Setting.SPANNING, true)))),
                List.of(() -> seata(databases(settings))),
                List.of());
    }

    private String[] tunedDriver() {
        return switch (engine) {
            case MARIADB -> new String[] {"allowMultiQueries=true"};
            case MYSQL -> new String[] {"allowMultiQueries=true", "useLocalSessionState=true"};
            default -> throw new IllegalArgumentException("tuned-driver is only for MariaDB and MySQL.");
        };
    }

    private Lineup orm(@Nullable TenonVersion baseline) {
        Map<Setting, Object> orm = with(SOME_ROLL_BACK, Setting.KIND, Kind.ORM_TRANSFERS);
        List<Callable<Contender>> others = new ArrayList<>();
        others.add(() -> tenon("Tenon, dirty reads", databases(with(orm, Setting.DIRTY_READS, true))));
        if (baseline != null) {
            others.add(() -> enter(
                    "Tenon, baseline",
                    new Host(workload, baseline),
                    TenonServers.start(workload, nodes, baseline),
                    databases(orm)));
        }
        return Lineup.of(
                        () -> tenon("Tenon", databases(with(orm, Setting.READS_VALIDATED, true))),
                        () -> seata(databases(orm)))
                .withOthers(others);
    }

    private Lineup message() {
        return new Lineup(
                List.of(
                        () -> tenon("Tenon", onRocketMq(Kind.TENON_ROCKETMQ)),
                        () -> tenon(
                                "Tenon, spanning",
                                with(
                                        with(onRocketMq(Kind.TENON_ROCKETMQ), Setting.SPANNING, true),
                                        Setting.MANUAL_COMMIT_POOLS,
                                        true))),
                List.of(
                        () -> plain("RocketMQ's transaction", onRocketMq(Kind.CHECK_BACK)),
                        () -> plain(
                                "RocketMQ's transaction, check-back table",
                                with(onRocketMq(Kind.CHECK_BACK_TABLE), Setting.MANUAL_COMMIT_POOLS, true)),
                        () -> plain("Polled outbox", with(onRocketMq(Kind.OUTBOX), Setting.MANUAL_COMMIT_POOLS, true))),
                List.of(() -> {
                    KafkaBroker kafka = workload.own(KafkaBroker.start());
                    return tenon(
                            "Tenon, Kafka",
                            orders(
                                    Kind.TENON_KAFKA,
                                    kafka.address(),
                                    kafka.createTopic(PARTITIONS).name()));
                }));
    }

    /** In one JVM, so that both run the same compiled pool and driver. */
    private Lineup passthrough() {
        Map<Setting, Object> statements = with(ACCOUNTS, Setting.KIND, Kind.STATEMENTS);
        return Lineup.of(
                () -> tenon("Tenon", with(statements, Setting.FIRST_DATABASE, database())),
                () -> enter(
                        "The bare pool", host("Tenon"), null, with(statements, Setting.FIRST_DATABASE, database())));
    }

    private Contender tenon(String name, Map<Setting, Object> settings) throws Exception {
        return enter(
                name,
                host("Tenon"),
                run.once("Tenon's coordinators", Coordinators.class, () -> TenonServers.start(run, nodes)),
                settings);
    }

    private Contender seata(Map<Setting, Object> settings) throws Exception {
        return enter(
                "Seata",
                host("Seata"),
                run.once(
                        "Seata's coordinators",
                        Coordinators.class,
                        () -> nodes == 1 ? SeataServers.single(run, "async") : SeataServers.raft(run)),
                settings);
    }

    private Contender plain(String name, Map<Setting, Object> settings) throws Exception {
        return enter(
                name,
                workload.once("No coordinator", Host.class, () -> new Host(workload, TenonVersion.CURRENT)),
                null,
                settings);
    }

    private Contender alone(String name, Coordinators coordinators, Map<Setting, Object> settings) {
        return enter(name, new Host(workload, TenonVersion.CURRENT), coordinators, settings);
    }

    private Contender enter(
            String name, Host host, @Nullable Coordinators coordinators, Map<Setting, Object> settings) {
        return workload.own(new Contender(name, host, coordinators, settings));
    }

    private Host host(String product) throws Exception {
        return run.once(product, Host.class, () -> new Host(run, TenonVersion.CURRENT));
    }

    private Map<Setting, Object> databases(Map<Setting, Object> settings, String... driverSettings) throws Exception {
        return with(
                with(settings, Setting.FIRST_DATABASE, database(driverSettings)),
                Setting.SECOND_DATABASE,
                database(driverSettings));
    }

    private String database(String... driverSettings) throws Exception {
        return run.once(engine, DatabaseServer.class, () -> run.own(engine.start(Durability.ON)))
                .createDatabase()
                .with(List.of(driverSettings))
                .url();
    }

    private Map<Setting, Object> onRocketMq(Kind kind) throws Exception {
        RocketMqServer server =
                workload.once("RocketMQ", RocketMqServer.class, () -> workload.own(RocketMqServer.start()));
        return orders(kind, server.nameServerAddress(), server.newTopic("orders"));
    }

    private Map<Setting, Object> orders(Kind kind, String broker, String topic) throws Exception {
        return Map.of(
                Setting.KIND, kind, Setting.FIRST_DATABASE, database(), Setting.BROKER, broker, Setting.TOPIC, topic);
    }

    /** docs/performance.md says what else was tried. */
    private static Map<Setting, Object> lockRetries(Map<Setting, Object> settings, int times, int millis) {
        return with(with(settings, Setting.LOCK_RETRIES, times), Setting.LOCK_RETRY_MILLIS, millis);
    }

    private static Map<Setting, Object> with(Map<Setting, Object> settings, Setting setting, Object value) {
        Map<Setting, Object> more = new EnumMap<>(settings);
        more.put(setting, value);
        return more;
    }
}
