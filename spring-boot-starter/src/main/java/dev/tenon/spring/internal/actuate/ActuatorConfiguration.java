package dev.tenon.spring.internal.actuate;

import dev.tenon.client.Tenon;
import dev.tenon.client.internal.Client;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.binder.MeterBinder;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnExpression;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** The health indicator, for whichever generation of Boot is present, and the connection gauge. */
@Configuration(proxyBeanMethods = false)
class ActuatorConfiguration {
    private static final String HEALTH_ENABLED =
            "${management.health.tenon.enabled:${management.health.defaults.enabled:true}}";

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.boot.actuate.health.HealthIndicator")
    @ConditionalOnExpression(HEALTH_ENABLED)
    static class Boot3Health {
        @Bean
        org.springframework.boot.actuate.health.HealthIndicator tenonHealthIndicator(Tenon tenon) {
            return () -> {
                ConnectionHealth health = ConnectionHealth.of(tenon);
                return org.springframework.boot.actuate.health.Health.status(health.status())
                        .withDetails(health.details())
                        .build();
            };
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.boot.health.contributor.HealthIndicator")
    @ConditionalOnExpression(HEALTH_ENABLED)
    static class Boot4Health {
        @Bean
        org.springframework.boot.health.contributor.HealthIndicator tenonHealthIndicator(Tenon tenon) {
            return () -> {
                ConnectionHealth health = ConnectionHealth.of(tenon);
                return org.springframework.boot.health.contributor.Health.status(health.status())
                        .withDetails(health.details())
                        .build();
            };
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "io.micrometer.core.instrument.binder.MeterBinder")
    static class Metrics {
        @Bean
        MeterBinder tenonMetrics(Tenon tenon) {
            return registry -> Gauge.builder(
                            "tenon.connected", () -> Client.of(tenon).isConnected() ? 1 : 0)
                    .description("Whether a coordinator is in reach")
                    .register(registry);
        }
    }
}
