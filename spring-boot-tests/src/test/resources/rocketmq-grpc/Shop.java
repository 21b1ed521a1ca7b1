package shop;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.client.Xid;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.List;
import java.util.Scanner;
import org.apache.rocketmq.client.annotation.ExtProducerResetConfiguration;
import org.apache.rocketmq.client.apis.ClientConfiguration;
import org.apache.rocketmq.client.apis.ClientException;
import org.apache.rocketmq.client.apis.ClientServiceProvider;
import org.apache.rocketmq.client.apis.producer.Producer;
import org.apache.rocketmq.client.core.RocketMQClientTemplate;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;

/** The application of RocketMqGrpcTest. It takes its steps from standard input. */
@EnableAutoConfiguration
@Import(Shop.SecondTemplate.class)
public class Shop {
    private static final ClientServiceProvider PROVIDER = ClientServiceProvider.loadService();

    @ExtProducerResetConfiguration(topic = "${shop.topic}", endpoints = "${shop.proxy}", requestTimeout = 30)
    public static class SecondTemplate extends RocketMQClientTemplate {}

    @Bean
    Producer events(@Value("${shop.proxy}") String proxy) throws ClientException {
        return PROVIDER.newProducerBuilder()
                .setClientConfiguration(ClientConfiguration.newBuilder()
                        .setEndpoints(proxy)
                        .setRequestTimeout(Duration.ofSeconds(30))
                        .build())
                .build();
    }

    /** The application's own class around a producer. */
    @Bean
    Producer decorated(@Qualifier("events") Producer events) {
        return (Producer) Proxy.newProxyInstance(
                Shop.class.getClassLoader(),
                new Class<?>[] {Producer.class},
                (proxy, method, arguments) -> method.invoke(events, arguments));
    }

    public static void main(String[] arguments) throws Exception {
        ConfigurableApplicationContext context = SpringApplication.run(Shop.class, arguments);
        Tenon tenon = context.getBean(Tenon.class);
        System.out.println("Shop: started");
        Scanner steps = new Scanner(System.in, UTF_8);
        while (steps.hasNextLine()) {
            String step = steps.nextLine();
            switch (step) {
                case "outside" -> sendEachWay(context, step);
                case "rollback" -> {
                    try (GlobalTransaction transaction = tenon.begin()) {
                        sendEachWay(context, step);
                        transaction.rollback();
                    }
                }
                case "commit" -> {
                    Xid xid = tenon.call(() -> {
                        sendEachWay(context, step);
                        return tenon.current().orElseThrow();
                    });
                    while (tenon.status(xid).phaseTwo() != Status.PhaseTwo.DONE) {
                        Thread.sleep(20);
                    }
                }
                case "own" -> {
                    try (GlobalTransaction transaction = tenon.begin()) {
                        context.getBean(SecondTemplate.class).sendMessageInTransaction(topic(context), step);
                    } catch (RuntimeException e) {
                        System.out.println("Refused: " + e.getMessage());
                    }
                }
                case "close" -> {
                    tenon.run(() -> sendEachWay(context, step));
                    context.close();
                }
                default -> throw new IllegalArgumentException(step);
            }
            System.out.println("Shop: " + step);
        }
    }

    private static void sendEachWay(ConfigurableApplicationContext context, String step) throws ClientException {
        String topic = topic(context);
        context.getBean("rocketMQClientTemplate", RocketMQClientTemplate.class)
                .syncSendNormalMessage(topic, step + " by template");
        context.getBean(SecondTemplate.class)
                .asyncSendNormalMessage(topic, step + " by second template", null)
                .join();
        for (String bean : List.of("events", "decorated")) {
            context.getBean(bean, Producer.class)
                    .send(PROVIDER.newMessageBuilder()
                            .setTopic(topic)
                            .setBody((step + " by " + bean).getBytes(UTF_8))
                            .build());
        }
    }

    private static String topic(ConfigurableApplicationContext context) {
        return context.getEnvironment().getRequiredProperty("shop.topic");
    }
}
