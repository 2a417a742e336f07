package example;

import java.util.Map;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.ai.tool.annotation.Tool;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.client.RestClient;

@SpringBootApplication
@RestController
public class Agent {
  private final ChatClient model;
  private final RestClient payments;

  Agent(ChatClient.Builder model, RestClient.Builder payments, @Value("${BACKEND_URL}") String backend) {
    this.model = model.build();
    this.payments = payments.baseUrl(backend).build();
  }

  @Tool(name = "get_order")
  Map<?, ?> getOrder(String order_id) {
    return payments.get().uri("/orders?order={id}", order_id).retrieve().body(Map.class);
  }

  @Tool(name = "issue_refund")
  Map<?, ?> issueRefund(String order_id, int amount) {
    return payments.post().uri("/refunds").body(Map.of("order_id", order_id, "amount", amount)).retrieve().body(Map.class);
  }

  @PostMapping("/chat")
  Map<String, String> chat(@RequestBody Map<String, String> request) {
    return Map.of("text", model.prompt(request.get("message")).tools(this).call().content());
  }

  public static void main(String[] args) {
    SpringApplication.run(Agent.class, args);
  }
}
