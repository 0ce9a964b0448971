// The everyday words of software and business, so that a search finds a tool that is described in other words.

/** Each entry is Chinese words, then the English words for them. */
export const CHINESE = `
创建 新建 建立 創建=create new|添加 新增 增加 加入=add|删除 移除 删掉 刪除=delete remove|清空 清除 清理=clear|更新=update
修改 更改 变更 改成=modify change update|编辑=edit|查询 查看 查詢=query get|获取 取得 得到 獲取=get fetch|搜索 检索 搜寻 搜尋 搜一下=search
查找 寻找 找到=find search|列出 列表 清单=list|读取 阅读 讀取=read|写入 编写 撰写=write|保存 存储 储存=save store|打开 开启=open|关闭=close
发送 寄送 發送=send|接收=receive|回复 答复=reply|转发=forward|上传=upload|下载=download|导出=export|导入=import|复制 拷贝=copy|移动=move
重命名 改名=rename|合并=merge|拆分 分割=split|转换 转成 转为 换算=convert|生成 制作=generate create|执行 运行=execute run|启动 开始=start
停止 终止 结束=stop|重启=restart|暂停=pause|取消 撤销=cancel|恢复 还原=restore|备份=backup|安装=install|部署=deploy|发布=publish release
提交=submit commit|审批 批准 审核=approve review|拒绝 驳回=reject|确认=confirm|验证 校验=validate verify|检查 检测=check|测试=test
分析=analyze analysis|统计=statistics|计算=calculate|比较 对比=compare|排序=sort|筛选 过滤=filter|替换=replace|插入=insert|提取 抽取=extract
解析=parse|抓取 爬取=fetch scrape|翻译=translate|总结 摘要 概要=summary|推荐=recommend|预测=forecast predict|监控=monitor|跟踪 追踪=track
订阅=subscribe|分享 共享=share|邀请=invite|分配 指派=assign|登录=login|注册=register|设置 设定=set setting|配置=config|同步=sync|压缩=compress
加密=encrypt|打印=print|点击=click|填写=fill|输入=input|输出=output|选择=select|滚动=scroll|导航 跳转=navigate|访问=visit access|绘制 画图=draw
播放=play|录制=record|识别=recognize|预订 预约 预定=book reserve|购买=buy purchase|出售 卖出=sell|支付 付款=pay payment|转账=transfer|退款=refund
退货=return|充值=recharge|文件 檔案=file|文件夹 目录=directory folder|路径=path|文档=document|文本 文字=text|内容=content|标题=title heading
段落=paragraph|表格=table spreadsheet|工作表=sheet|单元格=cell|幻灯片=slide|演示文稿 演示=presentation|模板=template|格式=format|样式=style|字体=font
颜色=color|图片 图像 照片 圖片=image picture|截图 截屏=screenshot|图标=icon|图表=chart|柱状图 条形图=bar chart|折线图=line chart|饼图=pie chart
流程图=flow diagram|思维导图=mind map|视频=video|音频=audio|音乐=music|歌曲=song|语音=voice speech|字幕=subtitle transcript|网页=web page|网站=website
页面=page|浏览器=browser|链接 网址=link url|域名=domain|网络=network web|服务器=server|数据库=database|数据 资料=data|字段=field|记录=record
日志=log|代码=code|脚本=script|命令=command|终端=terminal|进程=process|容器=container|仓库=repository warehouse|分支=branch|版本=version
依赖=dependency|软件包=package|组件=component|接口=api|错误=error|漏洞=vulnerability|安全=security|权限=permission|密码=password|缓存=cache
系统=system|设备=device|软件 应用=software app|模型=model|用户 使用者=user|账户 账号 帐户=account|客户 顾客=customer|员工=employee|成员=member
团队=team|部门=department|公司 企业=company|联系人 通讯录=contact|角色=role character|邮件 邮箱 郵件=email mail|消息=message|短信=sms|通知=notification
电话=phone|聊天=chat|群组 分组=group|频道=channel|评论=comment|帖子=post|社区 论坛=community forum|社交=social|博客=blog|话题 主题=topic
日历 日程=calendar schedule|会议=meeting|事件 活动=event|提醒=reminder|任务=task|待办=todo|项目=project|工单=ticket|问题=issue question|笔记=note
标签=tag label|分类 类别=category|报告 报表=report|合同=contract|请假 休假=leave|考勤=attendance|工资 薪资=salary|报销=expense|招聘 职位=job
订单 訂單=order|商品 产品=product|库存=inventory stock|购物=shopping|购物车=cart|店铺 商店=shop store|价格 价钱 报价=price|折扣 优惠=discount
优惠券=coupon|发票=invoice|账单=bill|余额=balance|费用=cost fee|物流 快递 发货 配送=shipping delivery|包裹=parcel|供应商=supplier|销售=sales
消费=consumer|股票=stock|股价=stock price|基金=fund|债券=bond|期权=option|期货=futures|指数=index|行情 市场=market|交易=trade transaction
财务 金融 财经=finance financial|财报=financial statement earnings|收入 营收=income revenue|利润=profit|分红 股息=dividend|投资=investment
汇率=exchange rate|货币=currency|加密货币=crypto|比特币=bitcoin|黄金=gold|银行=bank|贷款=loan|保险=insurance|资产=asset|商业=business|经济=economy
创业=startup|新闻 资讯 新聞=news|头条=headline news|热门 热点 热搜 热榜=trending hot popular|趋势=trend|排行 排名 榜单 排行榜=ranking top|文章=article
论文=paper|学术=academic|研究=research|作者=author|百科=encyclopedia|知识=knowledge|书籍 图书 读书=book|小说=novel|电影=movie film|电视剧 电视=tv
动画 动漫=anime|游戏=game|玩家=player|卡牌=card|比赛=match|体育=sports|娱乐=entertainment|艺术=art|博物馆=museum|文化=culture|科技 技术=technology
科学=science|人工智能=ai|教育=education|课程=course|政治 时政=politics|法律=law|国际=international|中国=china chinese|中文=chinese|英文 英语=english
语言=language|医疗 医学=medical|健康=health|疾病=disease|药物 药品=drug|医院=hospital|医生=doctor|患者=patient|基因=gene|天气 天氣=weather
预报=forecast|温度 气温=temperature|预警 告警 警报=alert|地图=map|地址=address|位置 地点=location place|坐标 经纬度=coordinates|附近 周边=nearby
路线=route directions|距离=distance|城市=city|国家=country|地区 区域=region area|交通=traffic transport|火车 列车 高铁=train railway|车站=station
车票 门票=ticket|机票=flight ticket|航班=flight|机场=airport|酒店 住宿=hotel|旅行 旅游=travel|出发=departure|到达=arrival|地铁=subway|公交=bus
汽车=car|停车=parking|餐厅 饭店=restaurant|菜谱 食谱=recipe|做饭 烹饪=cook|食材=ingredient|美食 食物=food|菜品 菜肴=dish|菜单=menu|饮食 膳食=diet meal
学校=school|房屋 房源 房子=house|时间=time|日期=date|时区=timezone|今天 今日=today|现在 当前=current|最新=latest|最近=recent|实时=realtime|历史=history
农历=lunar calendar|生日 出生=birth|详情 详细=detail|信息=information|状态=status|名称 名字=name|数量=count|数字=number|随机=random|全部 所有=all
批量=batch|关键词 关键字=keyword|结果=result|计划=plan|评分=rating|关系=relation|记忆=memory|帮助=help|指南 攻略 教程=guide`;

/** Each entry is English words that may stand for each other in the name or description of a tool. */
export const SYNONYMS = `
create make generate new|add insert append|delete remove erase|update edit modify change|get fetch retrieve read|search find lookup query
list browse|write save|run execute|start launch|stop kill terminate|merge combine join|convert transform|check verify validate
calculate compute math|download fetch|send post|book reserve|buy purchase|cancel revoke|show display view|draw plot
directory folder|image picture photo|chart graph plot diagram|shell terminal command bash|web internet online|url link website webpage
email mail|spreadsheet excel xlsx|presentation slide powerpoint ppt pptx|docx word|markdown md|document doc|paper article publication
news headline story|trending popular hot|location place|address geocode|route direction|nearby near|stock ticker share equity
price quote cost|finance financial|crypto cryptocurrency bitcoin|currency forex|customer client|issue ticket bug|repository repo
database db sql|config configuration setting|info information detail|meeting event appointment|task todo|audio sound music
movie film|recipe dish cook|hotel accommodation lodging|train railway|weather forecast|current latest recent|package library dependency
fetch scrape crawl curl wget|script python shell|visualize visualization chart|geocode coordinates latitude gps|restaurant cafe poi amenity
academic scholar literature paper|encyclopedia wiki wikipedia|security vulnerability cve|subtitle caption transcript|log history
compare diff|summary summarize overview|extract parse|analyze analysis statistics|calendar schedule|user member account|invoice bill
pay payment charge|message chat|notify notification alert|note memo|store save memory|move rename|copy duplicate clone|open load
navigate visit browse|screenshot capture snapshot|rank ranking leaderboard top|recommend recommendation suggest|medical clinical health
earnings revenue income|shop shopping product|travel trip|drive commute route|food meal recipe|documentation docs manual`;

export const STOP_WORDS = `a about an and any are as at be by can do for from how i if in into is it its like me my need of on or
that the their this to tool tools use using want what when which will with you your`;
