package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.tenon.client.Action;
import dev.tenon.client.GlobalTransaction;
import jakarta.persistence.ElementCollection;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.Inheritance;
import jakarta.persistence.InheritanceType;
import jakarta.persistence.ManyToMany;
import java.util.ArrayList;
import java.util.List;
import javax.sql.DataSource;
import org.hibernate.SessionFactory;
import org.hibernate.StatelessSession;
import org.hibernate.cfg.Configuration;
import org.hibernate.cfg.JdbcSettings;
import org.hibernate.cfg.SchemaToolingSettings;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The mappings and operations for which Hibernate makes tables with no key, counters, scratch tables and MERGE. */
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#onePerEngine")
class HibernateMappingsTest extends AccountSuite {
    @Entity(name = "vehicle")
    @Inheritance(strategy = InheritanceType.JOINED)
    static class Vehicle {
        @Id
        int id;

        int age;

        @ElementCollection
        List<String> faults = new ArrayList<>(List.of("rust", "rust", "dent"));

        @ManyToMany
        List<Driver> drivers = new ArrayList<>();
    }

    @Entity(name = "lorry")
    static class Lorry extends Vehicle {
        int axles = 2;
    }

    @Entity(name = "driver")
    static class Driver {
        @Id
        int id;

        String nickname;
    }

    @Entity(name = "ticket")
    static class Ticket {
        @Id
        @GeneratedValue(strategy = GenerationType.TABLE)
        Long id;
    }

    /** On MySQL, which has no sequences, its ids come from a table too. */
    @Entity(name = "receipt")
    static class Receipt {
        @Id
        @GeneratedValue
        Long id;
    }

    @Test
    void bagsAndJoinTablesAreUndone() throws Exception {
        SessionFactory sessions = withLorries();
        assertUndoneAndCommitted(() -> sessions.inTransaction(session -> {
            Lorry lorry = session.find(Lorry.class, 1);
            lorry.faults.remove("rust");
            lorry.drivers.add(lorry.drivers.get(0));
            session.remove(session.find(Lorry.class, 2));
        }));
        assertThat(sandbox.rows("SELECT faults FROM vehicle_faults ORDER BY 1")).containsExactly("dent", "rust");
        assertThat(sandbox.rows("SELECT drivers_id FROM vehicle_driver")).containsExactly("1", "1");
    }

    @Test
    void bulkWritesToAHierarchyAreUndone() throws Exception {
        SessionFactory sessions = withLorries();
        assertUndoneAndCommitted(() -> sessions.inTransaction(session -> {
            for (String write : List.of(
                    "update lorry set age = 9, axles = axles + 1 where id = 1",
                    "insert into lorry (id, age, axles) select id + 10, age, axles from lorry where age = 9",
                    "delete from lorry where axles = 2")) {
                assertThat(session.createMutationQuery(write).executeUpdate())
                        .as(write)
                        .isOne();
            }
        }));
        assertThat(sandbox.rows("SELECT id, axles FROM lorry ORDER BY id")).containsExactly("1 3", "11 3");
    }

    @Test
    void upsertsAreUndone() throws Exception {
        SessionFactory sessions = withLorries();
        assertUndoneAndCommitted(() -> sessions.inStatelessTransaction((StatelessSession session) -> {
            session.upsert(driver(1, "changed"));
            session.upsert(driver(2, "new"));
        }));
        assertThat(sandbox.rows("SELECT nickname FROM driver ORDER BY id")).containsExactly("changed", "new");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void countersOfIdsStayAdvancedAndHoldNobodyUp(boolean inXaMode) throws Exception {
        assumeFalse(inXaMode && target == Target.H2);
        DataSource through = inXaMode
                ? closeLater(TenonXADataSource.wrap(
                        tenon,
                        Cluster.freshName(),
                        closeLater(sandbox.database().pool(POOL_SIZE))))
                : source;
        SessionFactory sessions = sessions(through, Ticket.class, Receipt.class);
        Actor undecided = begin();
        undecided.call(() -> insert(sessions, 3));
        tenon.run(() -> insert(sessions, 60));
        undecided.rollBack();
        try (GlobalTransaction transaction = tenon.begin()) {
            insert(sessions, 60);
            cluster.rollBack(transaction);
        }
        assertCommitted(() -> insert(sessions, 150));
        assertThat(sandbox.rows("SELECT COUNT(*) FROM ticket UNION ALL SELECT COUNT(*) FROM receipt"))
                .containsExactly("210", "210");
    }

    @Test
    void theApplicationsOwnCounterIsUndone() throws Exception {
        given("CREATE TABLE invoice_seq (next_val BIGINT)", "INSERT INTO invoice_seq VALUES (1)");
        assertUndone(() -> autoCommit("update invoice_seq set next_val = 2 where next_val = 1"));
    }

    private void assertUndoneAndCommitted(Action<Exception> work) throws Exception {
        assertUndone(work);
        assertCommitted(work);
    }

    private static int insert(SessionFactory sessions, int count) {
        sessions.inTransaction(session -> {
            for (int i = 0; i < count; i++) {
                session.persist(new Ticket());
                session.persist(new Receipt());
            }
        });
        return count;
    }

    private SessionFactory withLorries() {
        SessionFactory sessions = sessions(source, Vehicle.class, Lorry.class, Driver.class);
        sessions.inTransaction(session -> {
            Driver driver = driver(1, "old");
            session.persist(driver);
            for (int id = 1; id <= 2; id++) {
                Lorry lorry = new Lorry();
                lorry.id = id;
                lorry.drivers.add(driver);
                session.persist(lorry);
            }
        });
        return sessions;
    }

    private static Driver driver(int id, String nickname) {
        Driver driver = new Driver();
        driver.id = id;
        driver.nickname = nickname;
        return driver;
    }

    private SessionFactory sessions(DataSource through, Class<?>... entities) {
        Configuration configuration = new Configuration()
                .addAnnotatedClasses(entities)
                .setProperty(SchemaToolingSettings.HBM2DDL_AUTO, "create-only");
        configuration.getProperties().put(JdbcSettings.JAKARTA_NON_JTA_DATASOURCE, through);
        return closeLater(configuration.buildSessionFactory());
    }
}
