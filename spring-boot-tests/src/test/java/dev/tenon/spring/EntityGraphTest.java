package dev.tenon.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.spring.WalletApplication.Transactions;
import jakarta.persistence.CascadeType;
import jakarta.persistence.ElementCollection;
import jakarta.persistence.Embeddable;
import jakarta.persistence.Embedded;
import jakarta.persistence.Entity;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import jakarta.persistence.FetchType;
import jakarta.persistence.Id;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.OneToMany;
import jakarta.persistence.OneToOne;
import jakarta.persistence.OrderColumn;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.hibernate.Hibernate;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.orm.jpa.EntityManagerHolder;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** Eager cycles, proxies, embedded values and ordered lists, in a persistence context that outlives transactions. */
@Tag("slow")
class EntityGraphTest {
    private static final String[] WRITES = {
        "update shop set city = 'Oslo'",
        "update shop_stops set stops = 'z' where stops_order = 0",
        "delete from sign",
        "update shelf set shop_id = null, next_id = null where id = 1"
    };

    private static TestApplication app;
    private static EntityManagerFactory factory;
    private EntityManager entities;

    @Entity(name = "Shop")
    static class Shop {
        @Id
        int id;

        @Embedded
        Place place;

        @OneToOne(mappedBy = "shop", cascade = CascadeType.ALL)
        Sign sign;

        @OneToMany(mappedBy = "shop", fetch = FetchType.EAGER, cascade = CascadeType.ALL)
        Set<Shelf> shelves = new HashSet<>();
    }

    @Embeddable
    static class Place {
        String city;

        @ElementCollection
        @OrderColumn
        List<String> stops = new ArrayList<>();
    }

    @Entity(name = "Sign")
    static class Sign {
        @Id
        int id;

        @OneToOne
        Shop shop;
    }

    @Entity(name = "Shelf")
    static class Shelf {
        @Id
        int id;

        @ManyToOne
        Shop shop;

        @ManyToOne(fetch = FetchType.LAZY)
        Shelf next;
    }

    @BeforeAll
    static void start() {
        app = TestApplication.start(WalletApplication.class, WalletApplication.settings());
        factory = app.bean(EntityManagerFactory.class);
        app.jdbc()
                .batchUpdate(
                        "insert into shop (id, city) values (1, 'Rome')",
                        "insert into shop_stops (shop_id, stops_order, stops) values (1, 0, 'a'), (1, 1, 'b')",
                        "insert into sign (id, shop_id) values (1, 1)",
                        "insert into shelf (id, shop_id, next_id) values (3, null, null), (2, 1, null), (1, 1, 3)");
    }

    @AfterAll
    static void stop() {
        app.close();
    }

    @BeforeEach
    void bind() {
        entities = factory.createEntityManager();
        TransactionSynchronizationManager.bindResource(factory, new EntityManagerHolder(entities));
    }

    @AfterEach
    void unbind() {
        TransactionSynchronizationManager.unbindResource(factory);
        entities.close();
    }

    @Test
    void aBeginCorrectsTheWholeGraph() {
        List<List<Map<String, Object>>> before = tables();
        GlobalTransaction writer = app.leaveUndecided(WRITES);
        Shelf shelf = entities.find(Shelf.class, 1);
        Shop shop = entities.find(Shop.class, 1);
        assertThat(shop.place.stops).containsExactly("z", "b");
        writer.rollback();

        app.bean(Transactions.class).both(() -> assertAsStored(shop, shelf));

        assertThat(tables()).isEqualTo(before);
    }

    @Test
    void aRollbackReloadsTheWholeGraph() {
        List<List<Map<String, Object>>> before = tables();
        Shelf shelf = entities.find(Shelf.class, 1);
        Shop shop = shelf.shop;
        Transactions in = app.bean(Transactions.class);

        app.rollBack(() -> in.local(() -> {
            shop.place.city = "Oslo";
            shop.place.stops.remove(0);
            shop.shelves.remove(shelf);
            shelf.shop = null;
            shelf.next = null;
            entities.remove(shop.sign);
            shop.sign = null;
        }));

        assertAsStored(shop, shelf);
        in.local(() -> {});
        assertThat(tables()).isEqualTo(before);
    }

    private void assertAsStored(Shop shop, Shelf shelf) {
        assertThat(entities.find(Shop.class, 1)).isSameAs(shop).isSameAs(shelf.shop);
        assertThat(shop.place.city).isEqualTo("Rome");
        assertThat(shop.place.stops).containsExactly("a", "b");
        assertThat(shop.sign.shop).isSameAs(shop);
        assertThat(shop.shelves).hasSize(2).contains(shelf);
        assertThat(Hibernate.unproxy(shelf.next, Shelf.class).id).isEqualTo(3);
    }

    private static List<List<Map<String, Object>>> tables() {
        return List.of("shop", "shop_stops", "sign", "shelf").stream()
                .map(table -> app.jdbc().queryForList("select * from " + table))
                .toList();
    }
}
