package dev.tenon.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.github.benmanes.caffeine.jcache.spi.CaffeineCachingProvider;
import dev.tenon.client.GlobalTransaction;
import dev.tenon.spring.WalletApplication.Card;
import dev.tenon.spring.WalletApplication.Wallet;
import java.util.Map;
import java.util.Properties;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.hibernate.SessionFactory;
import org.hibernate.cfg.Configuration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.beans.BeanWrapper;
import org.springframework.beans.BeanWrapperImpl;
import org.springframework.beans.factory.FactoryBean;
import org.springframework.context.annotation.Bean;
import org.springframework.util.ClassUtils;

/** Hibernate without Boot's JPA setup. */
@Tag("slow")
class OwnSessionFactoryTest {
    static class FromSpring {
        @Bean
        FactoryBean<?> sessions(DataSource source) throws ClassNotFoundException {
            String spring7 = "org.springframework.orm.jpa.hibernate.LocalSessionFactoryBean";
            BeanWrapper factory = new BeanWrapperImpl(Class.forName(
                    ClassUtils.isPresent(spring7, null) ? spring7 : spring7.replace("jpa.hibernate", "hibernate5")));
            factory.setPropertyValues(
                    Map.of("dataSource", source, "hibernateProperties", cached(), "annotatedClasses", new Class<?>[] {
                        Wallet.class, Card.class
                    }));
            return (FactoryBean<?>) factory.getWrappedInstance();
        }
    }

    static class ByHand {
        @Bean
        SessionFactory sessions(DataSource source) {
            Properties settings = cached();
            settings.put("jakarta.persistence.nonJtaDataSource", source);
            return new Configuration().addProperties(settings).buildSessionFactory();
        }
    }

    @Test
    void springsFactoryBeanGetsAGuardedCache() {
        try (TestApplication app = TestApplication.start(FromSpring.class)) {
            SessionFactory sessions = app.bean("sessions", SessionFactory.class);
            WalletApplication.reset(app);
            Supplier<Integer> balance =
                    () -> sessions.fromTransaction(session -> session.find(Wallet.class, 1).balance);
            GlobalTransaction writer = app.leaveUndecided("update wallet set balance = 600");
            await().until(() -> balance.get() == 600 && sessions.getCache().containsEntity(Wallet.class, 1));

            writer.rollback();

            await().untilAsserted(() -> assertThat(balance.get()).isEqualTo(100));
        }
    }

    @Test
    void aCacheThatTenonCannotGuardStopsTheStartUp() {
        assertThatThrownBy(() -> TestApplication.start(ByHand.class).close())
                .hasStackTraceContaining("would keep values that Tenon undoes");
    }

    private static Properties cached() {
        Properties settings = new Properties();
        settings.put("hibernate.hbm2ddl.auto", "update");
        settings.put("hibernate.javax.cache.missing_cache_strategy", "create");
        settings.put(WalletApplication.CACHE_MANAGER, new CaffeineCachingProvider().getCacheManager());
        return settings;
    }
}
