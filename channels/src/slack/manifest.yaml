display_information:
  name: threadline
features:
  bot_user:
    display_name: threadline
  app_home:
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  slash_commands:
    - command: /threadline
      description: List the commands, or run one
      usage_hint: "[new | stop | status | help]"
oauth_config:
  scopes:
    bot: [chat:write, commands, reactions:write, users:read, files:read, files:write,
          im:history, mpim:history, channels:history, groups:history,
          im:read, mpim:read, channels:read, groups:read]
settings:
  socket_mode_enabled: true
  interactivity:
    is_enabled: true
  event_subscriptions:
    bot_events: [message.im, message.mpim, message.channels, message.groups,
                 member_joined_channel, channel_left, group_left, tokens_revoked]
