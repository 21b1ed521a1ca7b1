package dev.tenon.spring;

import com.baomidou.mybatisplus.spring.MybatisSqlSessionFactoryBean;
import com.github.benmanes.caffeine.jcache.spi.CaffeineCachingProvider;
import dev.tenon.client.Action;
import jakarta.persistence.CascadeType;
import jakarta.persistence.Column;
import jakarta.persistence.ElementCollection;
import jakarta.persistence.Entity;
import jakarta.persistence.FetchType;
import jakarta.persistence.Id;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.OneToMany;
import jakarta.persistence.Version;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.apache.ibatis.annotations.CacheNamespace;
import org.apache.ibatis.annotations.Mapper;
import org.apache.ibatis.annotations.One;
import org.apache.ibatis.annotations.Result;
import org.apache.ibatis.annotations.Select;
import org.apache.ibatis.annotations.Update;
import org.hibernate.annotations.Cache;
import org.hibernate.annotations.CacheConcurrencyStrategy;
import org.hibernate.annotations.NaturalId;
import org.hibernate.annotations.NaturalIdCache;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.orm.jpa.AbstractEntityManagerFactoryBean;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** Wallets, through JPA and MyBatis with all their caches on. */
@Import({WalletApplication.Transactions.class, WalletApplication.Requests.class})
class WalletApplication {
    static final String CACHE_MANAGER = "hibernate.javax.cache.cache_manager";

    @Entity(name = "Wallet")
    @Cache(usage = CacheConcurrencyStrategy.READ_WRITE)
    @NaturalIdCache
    static class Wallet {
        @Id
        int id;

        @NaturalId(mutable = true)
        String owner;

        int balance;
        Instant touched;

        @ElementCollection
        @Column(nullable = false)
        @Cache(usage = CacheConcurrencyStrategy.READ_WRITE)
        Set<String> roles = new HashSet<>();

        @ElementCollection
        Map<String, Integer> limits = new HashMap<>();

        @OneToMany(mappedBy = "wallet", cascade = CascadeType.ALL, orphanRemoval = true)
        List<Card> cards = new ArrayList<>();
    }

    @Entity(name = "Card")
    @Cache(usage = CacheConcurrencyStrategy.NONSTRICT_READ_WRITE)
    static class Card {
        @Id
        int id;

        @Version
        Integer version;

        int credit;

        @ManyToOne(fetch = FetchType.EAGER)
        Wallet wallet;
    }

    @Mapper
    @CacheNamespace(blocking = true)
    interface Balances {
        @Select("select balance from wallet where id = #{id}")
        Integer of(int id);

        @Update("update wallet set balance = #{balance} where id = #{id}")
        void set(int id, int balance);
    }

    @Mapper
    interface Cards {
        @Select("select credit from card where id = #{id}")
        int credit(int id);

        @Select("select wallet_id from card where id = #{id}")
        @Result(
                property = "balance",
                column = "wallet_id",
                one = @One(select = "dev.tenon.spring.WalletApplication$Balances.of"))
        Wallet walletOf(int id);
    }

    static class Transactions {
        @GlobalTransactional
        public void global(Runnable body) {
            body.run();
        }

        @Transactional
        public void local(Runnable body) {
            body.run();
        }

        @GlobalTransactional
        @Transactional
        public void both(Runnable body) {
            body.run();
        }

        @GlobalTransactional(retries = 1)
        @Transactional
        public void retrying(Runnable body) {
            body.run();
        }

        @GlobalLock
        @Transactional
        public void locking(Runnable body) {
            body.run();
        }
    }

    /** Runs a test's code in a controller, where open-in-view holds the entity manager. */
    @RestController
    static class Requests {
        private volatile FutureTask<Boolean> next;

        FutureTask<Boolean> prepare(Action<Exception> handler) {
            next = new FutureTask<>(() -> {
                handler.run();
                return true;
            });
            return next;
        }

        @GetMapping("/")
        void handle() {
            next.run();
        }
    }

    /** By default all instances in this JVM would share one cache. */
    @Bean
    static BeanPostProcessor ownCache() {
        return new BeanPostProcessor() {
            @Override
            public Object postProcessBeforeInitialization(Object bean, String name) {
                if (bean instanceof AbstractEntityManagerFactoryBean factory) {
                    factory.getJpaPropertyMap().put(CACHE_MANAGER, new CaffeineCachingProvider().getCacheManager());
                }
                return bean;
            }
        };
    }

    @Bean
    @ConditionalOnProperty("test.mybatis-plus")
    MybatisSqlSessionFactoryBean plus(DataSource source) {
        MybatisSqlSessionFactoryBean factory = new MybatisSqlSessionFactoryBean();
        factory.setDataSource(source);
        return factory;
    }

    static String[] settings(String... more) {
        String hibernate = "spring.jpa.properties.hibernate.";
        return Stream.concat(
                        Stream.of(
                                "test.library=orm",
                                "spring.data.jpa.repositories.enabled=false",
                                "spring.jpa.hibernate.ddl-auto=update",
                                hibernate + "cache.use_query_cache=true",
                                hibernate + "javax.cache.missing_cache_strategy=create"),
                        Stream.of(more))
                .toArray(String[]::new);
    }

    /** Wallets 1 and 2 have 100 each. The first has a role and a card. */
    static void reset(TestApplication app) {
        app.jdbc()
                .batchUpdate(
                        "delete from card",
                        "delete from wallet_roles",
                        "delete from wallet_limits",
                        "delete from wallet",
                        "insert into wallet (id, owner, balance) values (1, 'ann', 100), (2, 'bob', 100)",
                        "insert into wallet_roles (wallet_id, roles) values (1, 'admin')",
                        "insert into card (id, version, credit, wallet_id) values (1, 0, 100, 1)");
    }
}
