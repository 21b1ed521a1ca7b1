package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.client.Action;
import dev.tenon.client.ReadConflictException;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import jakarta.persistence.JoinColumn;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.OneToMany;
import jakarta.persistence.Version;
import java.sql.SQLException;
import java.util.List;
import java.util.function.Function;
import org.apache.ibatis.annotations.Select;
import org.apache.ibatis.annotations.Update;
import org.apache.ibatis.mapping.Environment;
import org.apache.ibatis.session.SqlSession;
import org.apache.ibatis.session.SqlSessionFactory;
import org.apache.ibatis.session.SqlSessionFactoryBuilder;
import org.apache.ibatis.transaction.jdbc.JdbcTransactionFactory;
import org.hibernate.Session;
import org.hibernate.SessionFactory;
import org.hibernate.cfg.Configuration;
import org.hibernate.cfg.JdbcSettings;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** What Hibernate and MyBatis really send depends on the rows that they load, and on no others. */
@Tag("slow")
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#onePerEngine")
class MappedReadTest extends ShopSuite {
    private static final String RAISE_VERSION =
            "UPDATE customer SET balance = balance + %d, version = version + 1 WHERE id = 1";

    /** All that another customer's business may change. */
    private static final List<String> OTHERS = List.of(
            CREDIT_BO,
            "DELETE FROM customer WHERE id = 3",
            "DELETE FROM purchase WHERE id = 20",
            "DELETE FROM region WHERE id = 3",
            "INSERT INTO purchase VALUES (21, 2, 'new', 1)");

    @Entity(name = "region")
    static class Region {
        @Id
        int id;

        String name;
    }

    @Entity(name = "customer")
    static class Customer {
        @Id
        int id;

        @Version
        int version;

        String name;
        int balance;

        @ManyToOne
        @JoinColumn(name = "region_id")
        Region region;

        @OneToMany(mappedBy = "customer")
        List<Order> orders;
    }

    @Entity(name = "purchase")
    static class Order {
        @Id
        int id;

        String state;
        int amount;

        @ManyToOne
        @JoinColumn(name = "customer_id")
        Customer customer;
    }

    interface Customers {
        @Select(
                "SELECT p.*, c.balance, c.version FROM purchase p LEFT JOIN customer c ON c.id = p.customer_id WHERE p.id = #{id}")
        Buyer ofPurchase(int id);

        @Update("UPDATE customer SET balance = #{balance}, version = version + 1 WHERE id = 1 AND version = #{version}")
        int save(Buyer buyer);
    }

    static final class Buyer {
        int balance;
        int version;
    }

    /** Loads Ann, lets something else happen, and takes 10 from what it loaded. */
    private interface Debit {
        void run(Action<Exception> meanwhile) throws Exception;
    }

    @BeforeEach
    void addVersions() throws SQLException {
        sandbox.execute("ALTER TABLE customer ADD version INT DEFAULT 0 NOT NULL");
    }

    @Test
    void hibernate() throws Exception {
        Configuration configuration = new Configuration()
                .addAnnotatedClass(Region.class)
                .addAnnotatedClass(Customer.class)
                .addAnnotatedClass(Order.class);
        configuration.getProperties().put(JdbcSettings.JAKARTA_NON_JTA_DATASOURCE, source);
        List<Function<Session, Customer>> loads = List.of(
                session -> session.find(Customer.class, 1),
                session -> session.find(Order.class, 10).customer,
                session -> one(
                        session,
                        "from customer c left join fetch c.orders left join fetch c.region where c.name = 'ann'",
                        Customer.class),
                session -> one(
                                session,
                                "from purchase p join fetch p.customer c left join fetch c.region where p.state = 'paid'",
                                Order.class)
                        .customer);
        try (SessionFactory sessions = configuration.buildSessionFactory()) {
            for (Function<Session, Customer> load : loads) {
                check(meanwhile -> {
                    Customer ann = sessions.fromTransaction(load);
                    meanwhile.run();
                    ann.balance -= 10;
                    sessions.inStatelessTransaction(session -> session.update(ann));
                });
            }
        }
    }

    @Test
    void myBatis() throws Exception {
        var configuration = new org.apache.ibatis.session.Configuration(
                new Environment("test", new JdbcTransactionFactory(), source));
        configuration.addMapper(Customers.class);
        SqlSessionFactory sessions = new SqlSessionFactoryBuilder().build(configuration);
        check(meanwhile -> {
            try (SqlSession session = sessions.openSession(true)) {
                Buyer ann = session.getMapper(Customers.class).ofPurchase(10);
                meanwhile.run();
                ann.balance -= 10;
                session.getMapper(Customers.class).save(ann);
            }
        });
    }

    private void check(Debit debit) throws Exception {
        sandbox.execute("UPDATE customer SET balance = 100 WHERE id = 1");
        // The first leaves the version alone. After the second, another debit brings its version back.
        for (String credit : List.of(CREDIT_ANN, RAISE_VERSION.formatted(500))) {
            try (Actor writer = writing(credit)) {
                Action<Exception> meanwhile = () -> {
                    writer.rollBack();
                    if (credit.contains("version")) {
                        try (Actor third = writing(RAISE_VERSION.formatted(-20))) {
                            third.commit();
                        }
                    }
                };
                assertThatThrownBy(() -> tenon.run(() -> debit.run(meanwhile)))
                        .hasRootCauseInstanceOf(ReadConflictException.class);
            }
        }
        assertThat(sandbox.rows(ANNS_BALANCE)).containsExactly("80");

        try (Actor hung = writing(OTHERS.toArray(String[]::new))) {
            tenon.run(() -> debit.run(() -> {}));
            hung.rollBack();
        }
        assertThat(sandbox.rows(ANNS_BALANCE)).containsExactly("70");
    }

    private static <T> T one(Session session, String query, Class<T> type) {
        return session.createSelectionQuery(query, type).getSingleResult();
    }
}
