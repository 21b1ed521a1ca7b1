package dev.tenon.spring.internal.jdbc;

import dev.tenon.spring.internal.StarterContext;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Wraps the data sources. */
@Configuration(proxyBeanMethods = false)
class JdbcConfiguration {
    @Bean
    static DataSourcePostProcessor tenonDataSources(ConfigurableApplicationContext context) {
        return new DataSourcePostProcessor(new StarterContext(context));
    }
}
